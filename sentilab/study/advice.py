"""What a study found, in a few sentences."""

from sentilab.harness.statistics import Interval
from sentilab.harness.verdicts import POINT
from sentilab.report.tables import format_interval
from sentilab.study.comparison import Study
from sentilab.study.methods import BASELINE, WITH_ENCODER
from sentilab.text import encoders

METRIC_NAMES = {"accuracy": "accuracy", "macro_f1": "macro-F1"}
_ENOUGH_GROUPS = 60  # for a model that is right four times in five to beat chance


def compose_advice(study: Study) -> list[str]:
    """List the sentences. The first is the headline, and names ``study.choice``."""
    if not study.beats_chance:
        return [*_describe_chance_result(study), *_describe_encoder(study)]
    return [
        *_describe_choice(study),
        *_describe_scores(study),
        *_describe_smallest_tie(study),
        *_describe_encoder(study),
    ]


def _to_points(interval: Interval) -> Interval:
    return Interval(*(100 * bound for bound in interval))


def _format_name(method: str, classifier: str, study: Study) -> str:
    """The classifier is named only if the method ran with several."""
    has_rivals = (study.results["method"] == method).sum() > 1
    name = "plain TF-IDF" if method == BASELINE else method
    if (method, classifier) == study.entrants[0][:2]:
        name = "the plain baseline"
    return f"{name} with {classifier}" if has_rivals else name


def _describe_chance_result(study: Study) -> list[str]:
    method_count, group_count = len(study.results), len(set(study.groups))
    files = "pipeline.py holds the plain baseline. Its predictions may be no better than guesses."
    if study.results["beats_chance"].any():
        remedy = "Gather more rows."
        if study.given.get("test"):
            remedy = (
                "Check that the labels mean the same in both files and are not swapped, and that "
                "the test texts are of the same kind and language."
            )
        return [
            "Nothing beats chance on the rows set aside, so no model is recommended.",
            f"The best method did in cross-validation. {remedy}",
            files,
        ]
    correction = f", allowing for the {method_count} methods tried" if method_count > 1 else ""
    remedy = "Check the labels, or gather more rows."
    if study.given.get("group") is not None and group_count < _ENOUGH_GROUPS:
        remedy = (
            f"Each group counts once, and {group_count} may be too few to show that even a good "
            "model beats it. Gather more groups."
        )
    return [f"Nothing beats chance{correction}.", remedy, files]


def _describe_choice(study: Study) -> list[str]:
    gain, method_count = _to_points(study.winner_gain), len(study.results)
    winner = _format_name(*study.winner[:2], study)
    baseline = _format_name(*study.entrants[0][:2], study)
    description = f"That is {study.choice.description}."
    if study.winner is study.entrants[0]:
        reason = "did better in cross-validation" if method_count > 1 else "else was tried"
        return [f"Use {baseline}: nothing {reason}.", description]

    rank = f"the best of {method_count} in cross-validation"
    if gain.mean < 0:
        loss = Interval(-gain.mean, -gain.high, -gain.low)
        lead = f"trails {baseline} by {format_interval(loss)} points"
    else:
        lead = f"leads {baseline} by {format_interval(gain)} points"
    if study.choice is not study.winner:
        headline = f"{baseline[0].upper()}{baseline[1:]} will do."
        evidence = f"On the rows set aside, {winner}, {rank}, {lead}."
        if gain.high >= POINT:
            headline = f"Use {baseline}."
            evidence = f"On the rows set aside, {winner}, {rank}, is no better than chance."
        return [headline, description, evidence]
    if gain.low > 0 and gain.mean >= POINT:
        return [f"Use {winner}, {rank}.", description, f"On the rows set aside, it {lead}."]
    return [
        f"Try {winner}, {rank}.",
        description,
        f"On the rows set aside, it {lead}, so they do not show that it gains a point. To get the "
        "baseline instead, run again with --methods none.",
    ]


def _describe_scores(study: Study) -> list[str]:
    metric, score = study.entries.metric, _to_points(study.score)
    held_out = (
        f"On the {study.confusion.to_numpy().sum():,} rows set aside, the {METRIC_NAMES[metric]} "
        f"of {_format_name(*study.choice[:2], study)} is {score.mean:.1f}% (95% interval "
        f"{score.low:.1f} to {score.high:.1f})."
    )
    if study.choice is not study.entrants[0]:
        held_out += f" The baseline's is {100 * study.baseline_score.mean:.1f}%."
    if missing_classes := study.per_class.query("rows == 0").index.tolist():
        return [
            held_out,
            f"Those rows lack the classes {missing_classes}. That score covers only the others, "
            "and cannot be compared with cross-validation's.",
        ]

    validated = _to_points(study.validated)
    if validated.low <= score.high and score.low <= validated.high:
        cause = "a difference that luck can explain"
    elif study.given.get("test"):
        cause = "so the test texts may differ from the training texts"
    elif validated.mean > score.mean:
        cause = "which is higher, as the best of many tends to be"
    else:
        cause = "which is lower, perhaps since each fold has fewer texts to learn from"
    fold_mean = study.results.set_index(["method", "classifier"]).at[study.choice[:2], metric]
    return [held_out, f"In cross-validation it scored {fold_mean:.1%}, {cause}."]


def _describe_smallest_tie(study: Study) -> list[str]:
    smallest = study.smallest
    if smallest is None:
        return []
    if (smallest["method"], smallest["classifier"]) == study.choice[:2]:
        return ["No smaller model ties with it."] if len(study.results) > 1 else []
    name = _format_name(smallest["method"], smallest["classifier"], study)
    return [
        f"The smallest model that ties with it is {name}, with {smallest['n_features']:,} features."
    ]


def _describe_encoder(study: Study) -> list[str]:
    entries = study.entries
    if any(entrant.method in WITH_ENCODER for entrant in study.entrants):
        caution = (
            "The encoder may have met public texts in its pretraining, which no split can reveal."
        )
        language = f"It is for English; for other languages, try --encoder {encoders.MULTILINGUAL}."
        return [caution] if entries.encoder else [caution, language]
    if not encoders.is_installed():
        return [
            "A pretrained encoder often gains several points, above all on few texts: to try "
            f"one, {encoders.HOW_TO_INSTALL}."
        ]
    if entries.is_encoder_optional and entries.encoder_error:
        return [f"The pretrained encoder was left out. {entries.encoder_error}"]
    return []
