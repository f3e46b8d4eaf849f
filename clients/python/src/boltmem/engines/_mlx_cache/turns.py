"""Where the turns of a prompt end, from the last to the first. A later prompt is likely to branch off at one."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from typing import Any


def of_chat(tokenizer: Any, tokens: list[int], messages: list[Any], options: Mapping[str, Any]) -> Iterator[int]:
    """Each costs a rendering of the chat so far, so take only those that are needed."""
    for count in range(len(messages), -1, -1):
        opening = messages[:count]
        # Many templates put the system prompt and the tools into the first user's message, or refuse to go without.
        if all(message["role"] in ("system", "developer") for message in opening):
            opening = [*opening, {"role": "user", "content": ""}]
        try:
            rendered = tokenizer.apply_chat_template(opening, add_generation_prompt=False, **options)
        except Exception:  # A template is a program, and may refuse half a chat in any way.
            logging.getLogger("boltmem").debug("The chat template refused a part of the chat", exc_info=True)
            continue
        pairs = enumerate(zip(rendered, tokens, strict=False))
        yield next((index for index, (one, other) in pairs if one != other), len(rendered))


def of_text(tokenizer: Any, tokens: list[int]) -> list[int]:
    """Most templates close a message with a token that also ends generation."""
    closing = set(getattr(tokenizer, "eos_token_ids", None) or [tokenizer.eos_token_id])
    return [end for end in range(len(tokens), 0, -1) if tokens[end - 1] in closing]
