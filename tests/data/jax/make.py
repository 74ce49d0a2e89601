"""Writes the exports of tests/python/test_jax.py, with inputs and JAX's results: make.py [NAME ...]

They go into a folder that is named for the JAX that runs it. Where a result is not unique, as an
eigenvector's sign is not, the program gives what it must satisfy.
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import numpy as np
from jax import export, lax

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_traceback_in_locations_limit", 0)
jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
IS_OLD = jax.__version__.startswith("0.4.")
PROGRAMS = {}
# JAX exports these only when it is told to.
UNPROMISED = [
    "sgehrd",
    "zgehrd",
    "ssytrd",
    "zhetrd",
    "sgeqp3_ffi",
    "cgeqp3_ffi",
    "sormqr_ffi",
    "cunmqr_ffi",
]


def floats(*shape, dtype="f4"):
    parts = np.random.RandomState(sum(shape) + 7 * len(shape)).randn(2, *shape)
    return np.asarray(parts[0] + (1j * parts[1] if dtype[0] == "c" else 0), dtype)


def program(*inputs, shapes=None, **options):
    """`shapes` leaves sizes open."""
    return lambda function: PROGRAMS.update(
        {function.__name__: (function, inputs, shapes, options)}
    )


def adjoint(x):
    return jnp.conj(jnp.swapaxes(x, -1, -2))


def factors(a):
    square = a[..., :3, :]
    positive = adjoint(a) @ a
    u, s, vh = jnp.linalg.svd(a, full_matrices=False)
    values, vectors = lax.linalg.eigh(square, lower=False, symmetrize_input=False)[::-1]
    roots, left, right = lax.linalg.eig(square, compute_left_eigenvectors=True)
    return (
        *lax.linalg.qr(a, full_matrices=True),
        *lax.linalg.lu(a),
        jnp.linalg.cholesky(positive),
        lax.linalg.cholesky_p.bind(positive),
        s,
        u * s[..., None, :] @ vh,
        values,
        vectors * values[..., None, :] @ adjoint(vectors),
        jnp.sort(abs(roots)),
        square @ right - right * roots[..., None, :] + 1,
        adjoint(left) @ square - roots[..., None] * adjoint(left) + 1,
        lax.linalg.triangular_solve(square, a, transpose_a=True, conjugate_a=True),
        *lax.linalg.hessenberg(square),
        *lax.linalg.tridiagonal(positive, lower=False),
        *lax.linalg.tridiagonal(square)[1:],
    )


@program(floats(2, 4, 3))
def real_factors(a):
    return factors(a)


@program(floats(4, 3, dtype="c16"))
def complex_factors(a):
    return factors(a)


@program(floats(2, 4, 3), shapes=["b, 4, 3"])
def open_factors(a):
    values, vectors = jnp.linalg.eigh(a[:, :3])
    return (*jnp.linalg.qr(a), jnp.linalg.svd(a, compute_uv=False), values, abs(vectors))


@program(floats(5, 5, dtype="f8"), floats(3, 3, dtype="c8"))
def schur(*matrices):
    results = []
    for a in matrices:
        t, z = jsl.schur(a)
        results += [z @ t @ adjoint(z), z @ adjoint(z), jnp.tril(t, -2), jnp.sort(abs(jnp.diag(t)))]
    return results


@program(floats(5, 5, dtype="f8"))
def conjugate_pairs(a):
    values, vectors = jnp.linalg.eig(a)
    return jnp.sort(values), (values.imag == 0).sum(), a @ vectors - vectors * values + 1


@program(floats(3, 3), floats(3, 2))
def failures(a, b):
    broken = a.at[1, 0].set(np.nan)
    return (
        jnp.linalg.cholesky(-a @ a.T),
        jnp.isfinite(jsl.solve_triangular(a.at[1, 1].set(0), b)),
        jnp.isfinite(jnp.linalg.inv(a * 0)).any(),
        jnp.linalg.svd(broken, compute_uv=False),
        jnp.isnan(jnp.linalg.eigvalsh(broken)).any(),
    )


if not IS_OLD:

    @program(floats(2, 4, 3), floats(3, 4, dtype="c8"), floats(4))
    def newer_factors(a, z, d):
        packed, taus = jnp.linalg.qr(a, mode="raw")
        return (
            *jsl.qr(a, pivoting=True),
            *jsl.qr(z, pivoting=True),
            lax.linalg.ormqr(packed.mT, taus, a, transpose=True),
            lax.linalg.ormqr(packed.mT, taus, a.mT, left=False),
            lax.linalg.ormqr(z, z[0, :2], z.T, left=False, transpose=True),
            lax.linalg.tridiagonal_solve(d.at[0].set(0), d + 3, d.at[3].set(0), a[0]),
        )

    # Each power of two, and what lies at and around a tie in each format.
    STEPS = np.outer(
        2.0 ** np.arange(-19, 18), 1 + np.array([0, 1, 2, 3, 4, 8, 12, 16, 24, 26, 28, 30, 31]) / 32
    )

    @program(
        np.concatenate([STEPS.ravel(), -STEPS[::4, 5], [0, -0.0, np.inf, np.nan]]).astype("f4")
    )
    def small_floats(x):
        results = []
        for name in (
            "e3m4",
            "e4m3",
            "e4m3b11fnuz",
            "e4m3fn",
            "e4m3fnuz",
            "e5m2",
            "e5m2fnuz",
            "e8m0fnu",
        ):
            dtype = getattr(jnp, f"float8_{name}")
            every = lax.bitcast_convert_type(jnp.arange(1, 256, dtype="u1"), dtype)
            results += [x.astype(dtype).astype("f4"), every.astype("f4")]
        finite = x[:-1].astype(jnp.float4_e2m1fn)
        weights = floats(3, 2).astype(jnp.float8_e4m3fn)
        product = jnp.dot(weights.T, x[240:243].astype(weights.dtype), preferred_element_type="f4")
        return [*results, finite.astype("f4"), product, x.astype(jnp.int4).astype("i1")]


@program(np.array([1, 2, 0xFFFFFFFE, 4], "u4"))
def random_bits(key):
    results = []
    for algorithm in (lax.RandomAlgorithm.RNG_PHILOX, lax.RandomAlgorithm.RNG_THREE_FRY):
        for shape, dtype in [
            ((3, 5), "u4"),
            ((3, 2, 3), "u4"),
            ((5,), "u8"),
            ((7,), "u1"),
            ((3, 3), "u2"),
        ]:
            results += lax.rng_bit_generator(key, shape, np.dtype(dtype), algorithm)
    return [*results, *lax.rng_bit_generator(key, ())]


@program(floats(3, 6, 4), np.array([4, -1, 9], "i4"), shapes=["b, 2 * n, 4", "b"])
def open_sizes(x, at):
    return (
        x.reshape(x.shape[0], -1, 8).mean(1),
        jnp.take_along_axis(x, at[:, None, None], 1, mode="clip"),
        x.at[jnp.arange(x.shape[0]), at].add(1),
        jnp.cumsum(x, 1)[:, ::2],
        jnp.pad(x, ((0, 0), (x.shape[0], 1), (0, 0))).argmax(1),
        lax.conv_general_dilated(
            x, floats(3, 4, 2), (2,), "SAME", None, None, ("NWC", "WIO", "NWC")
        ),
        lax.scan(lambda total, row: (total + row, total), x[0], x)[1],
        *lax.top_k(x[..., 0], x.shape[1] // 2),
    )


@program(np.array([np.inf, np.nan, -np.nan, -np.inf, 3], "f4"))
def greatest(x):
    return *lax.top_k(x, 5), *lax.top_k(x > 0, 3)


@program(floats(2, 3), platforms=("cuda", "cpu"))
def two_platforms(x):
    return lax.platform_dependent(x, cpu=jnp.sin, default=jnp.cos)


@program({"image": floats(2, 3), "unused": floats(1)}, floats(3))
def names(batch, bias):
    return {"scores": batch["image"] + bias, "best": (batch["image"].argmax(1), bias)}


def write(folder, name, function, inputs, shapes, options):
    if IS_OLD and options:
        options = {"lowering_platforms": options["platforms"]}
    checks = [export.DisabledSafetyCheck.custom_call(f"lapack_{call}") for call in UNPROMISED]
    specs = export.symbolic_args_specs(inputs, tuple(shapes)) if shapes else inputs
    function = jax.jit(function)
    (folder / f"{name}.jax").write_bytes(
        export.export(function, disabled_checks=checks, **options)(*specs).serialize()
    )
    arrays = {f"args_{i}": x for i, x in enumerate(jax.tree.leaves(inputs))}
    arrays |= {f"output_{i}": y for i, y in enumerate(jax.tree.leaves(function(*inputs)))}
    np.savez_compressed(folder / f"{name}.npz", **arrays)


if __name__ == "__main__":
    folder = Path(__file__).parent / jax.__version__
    folder.mkdir(exist_ok=True)
    for name in sys.argv[1:] or PROGRAMS:
        write(folder, name, *PROGRAMS[name])
