"""The task `query`: what a search was for.

To evaluate a model, gaze on half of a search's documents ranks the other half.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.proactive.catalogue import make_model
from gazerig.proactive.folds import Fold, apart_in_texts, deal, folds_of
from gazerig.proactive.linear import Floats
from gazerig.proactive.query.built_in import QUERY_MODELS
from gazerig.proactive.query.papers import OwnRegression
from gazerig.proactive.query.passages import all_shown
from gazerig.proactive.query.scoring import average_precision, random_average_precision, sign_test
from gazerig.proactive.query.viewing import Judged, TrainingSearch, Viewing
from gazerig.proactive.saved import Model, ModelHeader
from gazerig.proactive.tasks.examples import READERS_AND_TEXTS, TOO_FEW_FOR_FOLDS, kind_of, parts_of
from gazerig.proactive.tasks.queries import (
    SEARCH_KEY,
    LabelledSearches,
    RecordedSearches,
    learnable,
    trial_labels,
)
from gazerig.proactive.tasks.task import Evaluation, Judges, Task, TaskOptions
from gazerig.proactive.texts import text_groups
from gazerig.storage.dataset import DataSet
from gazerig.storage.schema import inner_join

_NO_GAZE = "no gaze: all that was shown"
_TERMS_WRITTEN = 50


class QueryTask(Task):
    name, judges, models = "query", Judges.TERMS, QUERY_MODELS
    options = frozenset({"corpus", "label"})

    def train(self, data: DataSet, model: Any, options: TaskOptions) -> Model:
        estimator, labelled = make_model(self, model, OwnRegression, options.seed), _labelled(data, options)
        searches = list(labelled.searches(labelled.trials).values())
        labels = learnable(searches).astype(int)
        header = ModelHeader.of(self.name, model, {"detector": options.detector}, labelled.trials, labels)
        return Model(header, estimator.fit(searches))

    def predict(self, model: Model, data: DataSet, options: TaskOptions) -> pl.DataFrame:
        """`participant, block, term, weight, simulated`: the heaviest terms of each search, from gaze alone."""
        recorded = RecordedSearches.of(
            data, options.corpus, model.header.features["detector"], options.progress
        )
        index = recorded.index
        rows = [
            (*key, *term)
            for key, viewing in recorded.viewings().items()
            for term in model.estimator.infer(viewing.evidence, index).terms(index, _TERMS_WRITTEN)
        ]
        schema = dict.fromkeys([*SEARCH_KEY, "term"], pl.String) | {"weight": pl.Float64}
        return _with_origin(pl.DataFrame(rows, schema, orient="row"), recorded.trials)

    def evaluate(self, data: DataSet, models: Mapping[str, Any], options: TaskOptions) -> Evaluation:
        """By default readers and texts are held out; where there is only one person, searches and texts."""
        if options.by == "page":
            raise InputError(
                "The task query holds out whole searches. For --by, choose participant or document."
            )
        seed, fits = options.seed, not all(isinstance(model, Model) for model in models.values())
        rivals = [
            model if isinstance(model, Model) else make_model(self, model, OwnRegression, seed)
            for model in models.values()
        ]
        labelled = _labelled(data, options)
        trials = labelled.trials
        learnable(list(labelled.searches(trials).values()))
        people = trials["participant"].replace(data.twins())
        by = options.by or (READERS_AND_TEXTS if people.n_unique() > 1 else "document")
        split = folds_of(
            deal(people if by.startswith("participant") else trials["page"], options.folds, seed)
        )
        dealt = len(split)
        if by.endswith("document"):
            split = _without_shared_texts(trials, split, seed)
        rows = []
        # A trained model is tested on the same parts as the others, so its score does not depend on its company.
        for done, (train, test) in enumerate(() if fits and dealt < 2 else split):
            options.progress(done, len(split))
            tested = {
                key: tests
                for key, search in labelled.searches(trials[test]).items()
                if (tests := _tests(search))
            }
            if tested:
                training = _training_searches(labelled, trials[train], by) if fits else []
                fitted = [
                    each.estimator if isinstance(each, Model) else each.fit(training) for each in rivals
                ]
                queries = [*(each.weights for each in fitted), all_shown]
                rows += [(*key, *_precisions(queries, tests, seed)) for key, tests in tested.items()]
        if not rows:
            raise InputError(
                f"Evaluating needs {'two searches, and one of them' if fits else 'a search'} with a relevant and an "
                "irrelevant document besides another that is labelled; or twice as many, if all show the same "
                "texts. Record more."
            )
        names = [*models, _NO_GAZE, "a random order"]
        schema = dict.fromkeys(SEARCH_KEY, pl.String) | dict.fromkeys(names, pl.Float64)
        means = pl.DataFrame(rows, schema, orient="row").group_by(SEARCH_KEY, maintain_order=True).mean()
        searches = _with_origin(means, trials)
        parts = parts_of(searches["simulated"], kind_of(trials["simulated"]))
        results = {name: _results(searches.filter(part), names) for name, part in parts.items()}
        how = f"{dealt} folds by {by.replace('+', ' and ')}" if dealt > 1 else TOO_FEW_FOR_FOLDS
        held_out = (
            "No model was trained on a text that it was tested on."
            if by.endswith("document")
            else "The models may have been trained on the texts that they were tested on."
        )
        return Evaluation(
            by,
            ["mean_average_precision"],
            results,
            [
                {
                    "title": f"query, {name} data: {part.sum():,} searches, {how}",
                    "columns": ["model", "mean average precision", "beats no gaze", "ties", "loses", "p"],
                    "rows": [list(result.values()) for result in results[name]],
                }
                for name, part in parts.items()
            ],
            [
                "Gaze on half of a search's labelled documents ranks the other half by their text. p is a sign test's.",
                *[held_out] * fits,
            ],
        )


def _labelled(data: DataSet, options: TaskOptions) -> LabelledSearches:
    labels = trial_labels(data, options.label)
    return LabelledSearches(
        RecordedSearches.of(data, options.corpus, options.detector, options.progress), labels
    )


def _with_origin(table: pl.DataFrame, trials: pl.DataFrame) -> pl.DataFrame:
    origins = trials.group_by(SEARCH_KEY).agg(pl.col("simulated").any())
    return inner_join(table, origins, SEARCH_KEY)


def _without_shared_texts(trials: pl.DataFrame, folds: list[Fold], seed: int) -> list[Fold]:
    """A search is tested whole, unless all are of the same texts: then each half of those is held out in turn."""
    texts, documents = text_groups(trials.drop("page")).to_numpy(), trials["document"].to_numpy()
    if not documents.any():
        documents = deal(texts, 2, seed, trials["relevant"].to_numpy())
    return [
        Fold(train[~np.isin(texts[train], texts[test])], test)
        for fold in folds
        for train, test in apart_in_texts(fold, documents, seed)
    ]


def _training_searches(labelled: LabelledSearches, trials: pl.DataFrame, by: str) -> list[TrainingSearch]:
    training = list(labelled.searches(trials).values())
    try:
        learnable(training)
    except InputError as error:
        raise InputError(
            f"Holding out by {by} leaves no relevant or no irrelevant document to train on. Record more"
            + ", or let the models meet the texts with --by participant" * by.endswith("document")
            + "."
        ) from error
    return training


def _precisions(
    queries: list[Callable[[Viewing], Floats]], tests: list[tuple[Viewing, Judged]], seed: int
) -> list[float]:
    """Of each query, and then of a random order."""
    each = [
        [
            *(average_precision(rest.vectors @ weights(seen), rest.relevant, seed) for weights in queries),
            random_average_precision(len(rest.relevant), rest.relevant.sum()),
        ]
        for seen, rest in tests
    ]
    return np.mean(each, axis=0).tolist()


def _results(searches: pl.DataFrame, names: list[str]) -> list[dict[str, Any]]:
    return [
        {"model": name, "mean_average_precision": searches[name].mean()}
        | sign_test(searches[name].to_list(), searches[_NO_GAZE].to_list())._asdict()
        for name in names
        if len(searches)
    ]


def _tests(search: TrainingSearch) -> list[tuple[Viewing, Judged]]:
    return [(seen, rest) for seen, rest in search.tests() if rest.relevant.any() and not rest.relevant.all()]
