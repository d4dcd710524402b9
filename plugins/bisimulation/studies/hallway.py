"""Appendix B: the layers of a recurrent network in a partially observable domain."""

import numpy as np
from sklearn.cluster import KMeans

from tidqn.plugins.bisimulation.correlation import COEFFICIENTS, Correlator, state_distances
from tidqn.plugins.bisimulation.hallway import belief_domain, hallway
from tidqn.plugins.bisimulation.sampled import tsne_map
from tidqn.plugins.bisimulation.studies.drqn import RecurrentRuns, train_recurrent
from tidqn.plugins.bisimulation.studies.evidence import Report, ends_before, needs_both, peak
from tidqn.plugins.bisimulation.studies.lab import Lab, schedule
from tidqn.plugins.bisimulation.studies.lstm import BLANK
from tidqn.plugins.bisimulation.studies.recipes import HALLWAY, RecurrentRecipe

SETTINGS = RecurrentRecipe
WIDTHS = (8, 16, 32, 64)
HISTORIES = 500
_LAYERS = ("first", "LSTM", "output")
_SHOWN = ("c_Rew", "c_d'fix", "c_K(d_fix)", "c_TV", "c_Q*")
_UPDATES = (
    "The thesis does not say how often it updates. Once a step, with the settings of table B.1 (--widths 16 "
    "--episodes 300), our output has grouped by reward before the first copy."
)
_NO_SIZE = "The thesis gives no size for the {}. The bound of 0.05 is our reading."
_TENDS = "The thesis says that it tends to, where its output ends negatively correlated."
_CLUSTER = (
    "The thesis's sample has a cluster of histories that end at the goal, where no output is trained. Our "
    "random walks give almost none."
)
_FROM_PLOTS = "The thesis reads this from the plots of figure B.7, at widths 8, 16 and 64."


def study(lab: Lab) -> Report:
    base, beliefs = lab.adjust(HALLWAY), belief_domain()
    histories, believed = sample_histories(HISTORIES, base.history, base.max_steps, np.random.default_rng(0))
    task, pairs = (beliefs.mdp, beliefs.features, base.gamma), np.ix_(believed, believed)
    distances = {name: state_distances(COEFFICIENTS[name], *task)[pairs] for name in _SHOWN}
    correlate = Correlator(distances)
    episodes = schedule(base.episodes, 30, [half * base.target_update // 2 for half in range(9)])
    tested = np.unique(np.linspace(0, len(episodes) - 1, 12).astype(int))
    runs, curves, success = {}, {}, {}
    for width in lab.widths:
        recipe = lab.adjust(HALLWAY, width=width)
        lab.log.append({"domain": "hallway", **recipe.model_dump()})
        runs[width] = train_recurrent(recipe, lab.seeds, episodes, lab.progress)
        layers = (runs[width].activations(snapshot, histories) for snapshot in range(len(episodes)))
        values = np.array([[list(map(correlate, layer)) for layer in snapshot] for snapshot in layers])
        # Each is [layers, seeds, T].
        curves[width] = dict(zip(_SHOWN, values.transpose(3, 1, 2, 0), strict=True))
        success[width] = np.column_stack([runs[width].success(snapshot) for snapshot in tested])
    shown = min(lab.widths, key=lambda width: abs(width - 16))
    panels = {
        f"Width {width}, {layer} layer": {name: (episodes, curves[width][name][index]) for name in _SHOWN}
        for width in lab.widths
        for index, layer in enumerate(_LAYERS)
    }
    wins = {
        "Greedy play from all 56 openings": {f"width {w}": (episodes[tested], success[w]) for w in lab.widths}
    }
    upper = np.triu_indices(HISTORIES, 1)
    agreement = np.corrcoef(distances["c_d'fix"][upper], distances["c_K(d_fix)"][upper])
    report = Report("Hallway", "Does a recurrent DQN that cannot see its state pass through the same phases?")
    claim = report.claim("B.1.5", "The agents learn to reach the goal.", 0.9)
    for width, won in success.items():
        claim.test(f"Last share, width {width}", won[:, -1])
    _claims(report, curves, shown, episodes, base.target_update)
    report.curves("layers", f"Coefficients over {HISTORIES} histories of a random walk.", panels)
    report.curves("success", "How often the goal is reached in time.", wins, y="share", log_x=False)
    _maps(report, runs[shown], histories, beliefs.features[believed].argmax(axis=1), distances["c_d'fix"])
    report.choices = [
        f"Table B.1 asks for up to {HALLWAY.episodes * HALLWAY.max_steps:,} updates of "
        f"{HALLWAY.batch_size} histories. This run makes up to "
        f"{base.episodes * base.max_steps // base.update_every:,} of {base.batch_size}.",
        "Seeds whose last greedy policy reaches the goal from every opening: "
        + ", ".join(f"{np.sum(won[:, -1] == 1)} at width {width}" for width, won in success.items())
        + ". The claims cover all seeds.",
        f"Hallway has only {beliefs.mdp.states} reachable beliefs, so the exact d_fix and Q* are "
        "given beside the thesis's d'_fix. Over the sampled histories, the two metrics "
        f"correlate at {agreement[0, 1]:.2f}.",
        "The network sees observations alone, and a history's belief also uses the actions between them. "
        "So c_Q* stays low however well the network learns.",
        "Coefficients are taken at about 35 snapshots. Every seed gets the same histories.",
    ]
    return report


def sample_histories(
    count: int, length: int, max_steps: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Histories [count, length] from many random walks, and the index of each one's belief."""
    world, beliefs = hallway(), belief_domain().features
    windows: list[tuple[list[int], list[int]]] = []
    while len(windows) < 20 * count:
        state = rng.choice(len(world.observation), p=world.domain.start)
        seen, actions = [world.observation[state]], list[int]()
        while True:
            windows.append((seen[-length:], actions[max(0, len(seen) - length) :]))
            if world.domain.terminal[state] or len(actions) == max_steps:
                break
            actions.append(int(rng.integers(world.domain.mdp.actions)))
            state = world.successor[state, actions[-1]]
            seen.append(world.observation[state])
    histories, believed = np.full((count, length), BLANK), np.zeros(count, np.int64)
    for row, index in enumerate(rng.choice(len(windows), count, replace=False)):
        seen, actions = windows[index]
        belief, _ = world.condition(world.domain.start, seen[0])
        for action, observation in zip(actions, seen[1:], strict=True):
            belief, _ = world.condition(world.predict(belief, action), observation)
        histories[row, -len(seen) :], believed[row] = seen, np.abs(beliefs - belief).sum(axis=1).argmin()
    return histories, believed


def _claims(
    report: Report, curves: dict[int, dict[str, np.ndarray]], shown: int, episodes: np.ndarray, period: int
) -> None:
    reward, narrow, wide = curves[shown]["c_Rew"][2], min(curves), max(curves)
    # Every claim on the layers is about what follows the first copies of the target.
    lacks = ends_before(episodes, 2 * period)
    first, second = (reward[:, np.abs(episodes - copies * period).argmin()] for copies in (1, 2))
    claim = report.claim("B.2.1.1", "c_Rew rises once the target has been copied.", 0, differs=_UPDATES)
    claim.test(f"c_Rew at the second copy less at the first, output, width {shown}", second - first, lacks)

    text = "All three layers move towards bisimilarity."
    rises = report.claim("B.2.1.2", text, 0.05, differs=_NO_SIZE.format("rise"))
    leads = report.claim("B.2.1.2", "The first layer stays closest to bisimilarity.", 0)
    ends = report.claim("B.2.1.2", "The LSTM ends closer to bisimilarity than the output.", 0, differs=_TENDS)
    text = "The LSTM falls back from its peak of bisimilarity."
    falls = report.claim("B.2.1.3", text, 0.05, differs=_NO_SIZE.format("fall"))
    text = "The output ends negatively correlated with bisimilarity."
    negative = report.claim("B.2.1.3", text, below=0, differs=_CLUSTER)
    narrower = report.claim("B.2.2", "A narrower LSTM gets closer to bisimilarity.", 0, differs=_FROM_PLOTS)
    for name in ("c_d'fix", "c_K(d_fix)"):
        curve, where = curves[shown][name], f"{name}, width {shown}"
        rises.test(f"Least rise to the peak of {where}", (peak(curve) - curve[..., 0]).min(axis=0), lacks)
        lead = (curve[0] - curve[1:].max(axis=0)).mean(axis=1)
        leads.test(f"Its mean lead over the better other layer in {where}", lead, lacks)
        ends.test(f"LSTM less output, last {where}", curve[1, :, -1] - curve[2, :, -1], lacks)
        falls.test(f"Peak less last {where}", peak(curve[1]) - curve[1, :, -1], lacks)
        negative.test(f"Last {where}", curve[2, :, -1], lacks)
        lead = peak(curves[narrow][name][1]) - peak(curves[wide][name][1])
        narrower.test(f"Peak {name}, width {narrow} less {wide}", lead, lacks or needs_both(narrow, wide))


def _maps(
    report: Report, runs: RecurrentRuns, histories: np.ndarray, likeliest: np.ndarray, distances: np.ndarray
) -> None:
    colourings = {"likeliest cell": likeliest // 4}
    for clusters in (5, 10):
        kmeans = KMeans(min(clusters, len(np.unique(distances, axis=0))), n_init=4, random_state=0)
        colourings[f"{clusters} clusters"] = kmeans.fit_predict(distances)
    maps = [tsne_map(layer[0]) for layer in runs.activations(-1, histories)]
    panels = {
        f"{layer}, {label}": (points, groups)
        for label, groups in colourings.items()
        for layer, points in zip(_LAYERS, maps, strict=True)
    }
    caption = (
        f"t-SNE of seed 0 at width {runs.recipe.width} after training, coloured by the likeliest cell, "
        "or by k-means on d'_fix."
    )
    report.maps(caption, panels, len(_LAYERS))
