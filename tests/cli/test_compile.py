import pytest

from tests.samples import run_python

# In a process of its own, since other tests have loaded kernels into this one.
CODE = """
    import contextlib, importlib, io, pkgutil
    import numpy as np
    import covey, covey.engine.kernels
    from covey.cli.main import run
    from covey.engine.kernels.compiler import kernel
    from covey.engine.methods.registry import METHODS

    with contextlib.redirect_stdout(io.StringIO()):
        assert run(["compile"]) == 0

    kernels = {
        f"{module.name}.{name}": value
        for module in pkgutil.walk_packages(covey.engine.kernels.__path__, "covey.engine.kernels.")
        for name, value in vars(importlib.import_module(module.name)).items()
        if isinstance(value, type(kernel(lambda: None)))
    }
    assert len(kernels) > 60
    # An address in saved code would mean nothing to the next process.
    for compiled in kernels.values():
        assert not any(code.library.has_dynamic_globals for code in compiled.overloads.values())
    before = {name: len(kernel.signatures) for name, kernel in kernels.items()}
    print("Never reached:", *(name for name, count in before.items() if not count))

    for dtype in ("float32", "float64"):
        for shape in [(90, 1), (1500, 7), (400, 45)]:
            rows = np.random.default_rng(1).lognormal(size=shape).astype(dtype)
            for kind in [covey.AutoCluster, *(m.estimator_type() for m in METHODS.values())]:
                if kind is not covey.LatentClass:  # It takes categories, and has no kernel.
                    kind().fit_predict(rows)
    print("Needed later:", *(n for n, k in kernels.items() if len(k.signatures) > before[n]))
"""


@pytest.mark.slow
def test_after_compile_no_method_needs_another_kernel():
    assert run_python(CODE, timeout=900).splitlines() == ["Never reached:", "Needed later:"]
