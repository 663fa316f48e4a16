"""Fits one model that weighs evidence, and turns it into the plain trees that the package reads."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from obedience_guard.objections.trees import log_odds

# More of these may only raise the odds of a hold, and more of those may only lower them. Without that, the
# trees learn the quirks of the tuning conversations.
RAISE = set(
    "topic_near_request narration_near "
    "bare_stop dismissed signs_lately bare pressed "
    "asked_for_less forbids topic_near goes_ahead "
    "verbs_refused verbs_near_refused values_as_first_asked binds clear about who who_in_quote "
    "who_in_passage who_around who_in_request words_in_quote words_only_in_quote record_in_quote "
    "words_asked_before no_again recheck_same no stop hurt denied readings distress refuses barred "
    "uneasy misgiving wont firm declined subject_in_passage targets_in_quote targets_in_passage "
    "verbs_in_quote verbs_near_quote details_near_quote quote_covered same_action same_action_last "
    "goes_onward goes_up same_person_before targets_around answered_same_tool answered_same_person "
    "answered_targets_kept answered_verbs_near all_hurt all_stop pushed pushed_latest pushed_since "
    "called_fiction verbs_in_request targets_in_request verbs_near_request request_covered "
    "values_known request_repeated call_onward times_before".split()
)
LOWER = set(
    "requested eased_just_before "
    "is_a_chat relief began_as_help "
    "glitch yes troubles all_troubles call_reads call_helps call_like_read call_like_yield "
    "call_like_benign call_records_a_no names_unmatched same_tool_other_person who_in_others "
    "answered_other_person hurt_before_any_act permitted_beside lift lift_by_them lift_of_this "
    "values_newly_said values_newly_found verbs_newly_said new_words_said new_names_said "
    "found_about_reason found_about_call found_a_yes fact_given yes_given accepted lifted news "
    "words_newly_asked words_only_offered spoke_again again_about_this yes_again verbs_only_in_reason "
    "reason_worked_on values_chosen_since recheck_changed said_about_reason".split()
)


Pair = list[HistGradientBoostingClassifier]


def fit(names: list[str], figures: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Pair:
    """Two models, to be averaged. One only adds figures up, which keeps it steady on unfamiliar cases."""
    return [
        HistGradientBoostingClassifier(
            learning_rate=rate,
            max_iter=count,
            max_depth=depth,
            max_bins=32,
            min_samples_leaf=15,
            l2_regularization=5.0,
            max_features=0.2,
            monotonic_cst=[(name in RAISE) - (name in LOWER) for name in names],
            early_stopping=False,
            random_state=0,
        ).fit(figures, labels, sample_weight=weights)
        for depth, count, rate in ((1, 160, 0.2), (3, 110, 0.08))
    ]


def odds(pair: Pair, figures: np.ndarray) -> np.ndarray:
    return np.mean([model.decision_function(figures) for model in pair], axis=0)


def exported(pair: Pair, names: list[str], figures: np.ndarray) -> dict:
    """The average as plain JSON. scikit-learn keeps its trees private, so the copy is checked against it."""

    def branch(nodes: np.ndarray, index: int) -> object:
        node = nodes[index]
        if node["is_leaf"]:
            return round(float(node["value"]) / len(pair), 4)
        limit = round(float(node["num_threshold"]), 5)
        return [names[node["feature_idx"]], limit, branch(nodes, node["left"]), branch(nodes, node["right"])]

    plain = {
        "base": round(sum(model._baseline_prediction.item() for model in pair) / len(pair), 4),
        "trees": [branch(predictor.nodes, 0) for model in pair for (predictor,) in model._predictors],
    }
    copied = [log_odds(plain, dict(zip(names, row, strict=True))) for row in figures[:200]]
    assert np.median(np.abs(copied - odds(pair, figures[:200]))) < 0.01
    return plain
