"""Shortens each valid wait, which could otherwise last an hour."""

import schemathesis


@schemathesis.hook
def before_call(context: schemathesis.HookContext, case: schemathesis.Case, kwargs: dict[str, object]) -> None:
    wait = str((case.query or {}).get("waitMs"))
    if wait.isascii() and wait.isdigit() and 10 < int(wait) <= 3_600_000:
        case.query["waitMs"] = 10
