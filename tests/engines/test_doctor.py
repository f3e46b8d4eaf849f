"""What `boltmem doctor` says of the real engines. `EnginesTest` has the command's side."""

import mlx.core as mx
import mlx_lm.server

from boltmem.engines import _doctor


def test_the_installed_engines_fit(studios, monkeypatch):
    monkeypatch.setenv("BOLTMEM_URL", studios[0].url)
    assert [_doctor.check(name)["status"] for name in ("mlx-lm", "transformers")] == ["ok", "ok"]
    assert _doctor.check("mlx")["detail"].startswith("it shares" if mx.metal.is_available() else "it copies")


def test_an_engine_that_would_be_refused_at_its_start_is_a_warning(monkeypatch):
    monkeypatch.delattr(mlx_lm.server, "sharded_load")
    # By name, since Transformers replaces its own module as it loads more of itself.
    monkeypatch.setattr("transformers.__version__", "4.57.0")
    for name, cause in (("mlx-lm", "no mlx_lm.server.sharded_load"), ("transformers", "4.57.0 does not fit")):
        finding = _doctor.check(name)
        assert finding["status"] == "warning"
        assert cause in finding["detail"]
        assert f"boltmem[{name}]" in finding["fix"]
