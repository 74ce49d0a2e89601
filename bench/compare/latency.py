"""Float32 models on the other runtimes."""

from dataclasses import dataclass

from compare.chart import bar_chart
from compare.machine import processor
from compare.models import WIDE, Model
from compare.report import DOCUMENT, duration, mean_ratio, ratio, table
from compare.setting import LIBRARIES, OURS, PEERS, TENSORFLOW, Setting, best_tensorflow
from compare.worker import race

BATCHES_AND_THREADS = ((1, 1), (1, 2), (32, 2))
RUNTIMES = (*LIBRARIES, *PEERS)


@dataclass(frozen=True)
class Row:
    model: Model
    batch: int
    threads: int
    seconds: dict[str, float]

    @property
    def over_best(self) -> float:
        return min(s for name, s in self.seconds.items() if name != OURS) / self.seconds[OURS]

    @property
    def over_tensorflow(self) -> float:
        return best_tensorflow(self.seconds) / self.seconds[OURS]

    def cells(self, peak: float) -> list[object]:
        times = [
            duration(self.seconds[name]) if name in self.seconds else "cannot convert"
            for name in RUNTIMES
        ]
        rate = self.model.multiply_adds * self.batch / self.seconds[OURS] / self.threads
        ratios = [ratio(self.over_best), ratio(self.over_tensorflow), f"{rate / peak:.0%}"]
        return [f"`{self.model.name}`", self.batch, self.threads, *times, *ratios]


def measure(setting: Setting, model: Model, batch: int, threads: int) -> Row:
    commands = setting.sessions(setting.job(model, batch), threads)
    commands |= setting.peers(model, batch, threads)
    # One run of a large batch outlasts many turns.
    rounds = min(setting.rounds, 3) if model.large and batch > 1 else setting.rounds
    return Row(model, batch, threads, race(commands, rounds))


def means(rows: list[Row]) -> str:
    single = [row for row in rows if row.batch == 1]
    groups = {
        "All rows": rows,
        "All rows of the three large models": [row for row in rows if row.model.large],
        "Batch 1": single,
        "Batch 1 of the three large models": [row for row in single if row.model.large],
    }
    cells = [
        [name, mean_ratio([r.over_best for r in of]), mean_ratio([r.over_tensorflow for r in of])]
        for name, of in groups.items()
    ]
    return table(["Geometric mean", "Against the best peer", "Against libtensorflow"], cells)


def draw(rows: list[Row]) -> None:
    groups = {}
    for row in rows:
        if (row.batch, row.threads) == (1, 1):
            seconds = {OURS: row.seconds[OURS], TENSORFLOW: best_tensorflow(row.seconds)}
            seconds |= {peer: row.seconds[peer] for peer in PEERS if peer in row.seconds}
            groups[row.model.name] = {name: (s, duration(s)) for name, s in seconds.items()}
    chart = bar_chart("Latency on one core at batch 1 (shorter is better)", groups)
    DOCUMENT.with_suffix(".svg").write_text(chart)


def latency(setting: Setting) -> str:
    peak = 1e6 / race({OURS: setting.driver(OURS, 1, "peak")}, setting.rounds)[OURS]
    rows = [measure(setting, m, *pair) for pair in BATCHES_AND_THREADS for m in setting.models]
    if setting.has_all_models:
        draw(rows)
    ratios = ["Against the best peer", "Against libtensorflow", "Share of peak"]
    header = ["Model", "Batch", "Threads", *RUNTIMES, *ratios]
    return "\n\n".join(
        [
            means(rows),
            table(header, [row.cells(peak) for row in rows]),
            f"One core's measured peak is {peak / 1e9:.1f} billion multiply-adds a second.",
        ]
    )


def wide(setting: Setting) -> str:
    rows = []
    ratios: dict[int, list[float]] = {1: [], 2: []}
    for model in WIDE.values():
        cells = []
        for threads, column in ratios.items():
            commands = setting.sessions(setting.job(model), threads)
            commands |= setting.peers(model, 1, threads, ["OpenVINO"])
            row = Row(model, 1, threads, race(commands, 3 * setting.rounds, turn=0.06))
            cells += [duration(row.seconds[OURS]), ratio(row.over_best)]
            if model.name != "gru":
                column.append(row.over_best)
        rows.append([f"`{model.name}`", *cells])
    rows.append(
        ["Geometric mean without `gru`", "", mean_ratio(ratios[1]), "", mean_ratio(ratios[2])]
    )
    header = ["Model", "One thread", "Against the best peer", "Two", "Against the best peer"]
    return f"{table(header, rows)}\n\nCPU: {processor()}."
