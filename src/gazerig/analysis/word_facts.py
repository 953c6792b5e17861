"""What a word is, apart from how it was read: its length, frequency, surprisal and place in its line."""

import math
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

import numpy as np
import polars as pl

from gazerig.core.errors import InputError
from gazerig.core.progress import Progress, notes
from gazerig.gaze.spelling import Spelling
from gazerig.gaze.tables import runs
from gazerig.storage.schema import PAGE_KEY, TRIAL_KEY, inner_join, left_join
from gazerig.text.languages import frequency_per_million, known_languages, language_of, recognise_language
from gazerig.text.surprisal import LanguageModel

NO_LANGUAGE = "none"
_REGION_KEY = [*TRIAL_KEY, "region"]
_SAMPLE_WORDS = 3000
_COMMON_ZIPF, _LEAST_COMMON_SHARE = 4.0, 0.4
_OUTER_MARKS = r"^[\W_]+|[\W_]+$"


def checked_language(code: str | None) -> str | None:
    if code is not None and language_of(code) not in (NO_LANGUAGE, *known_languages()):
        raise InputError(
            f"There are no word frequencies for --language {code}. "
            f"Use one of {', '.join(known_languages())}; or {NO_LANGUAGE}, to leave them empty."
        )
    return code and language_of(code)


class WordFacts:
    """Without a `language`, that of each trial's text is recognised. `words` are all the parts of a study's table."""

    def __init__(self, words: Iterable[pl.DataFrame], language: str | None) -> None:
        self._is_given = language is not None
        first_words = (word for part in words for word in part["word"].head(_SAMPLE_WORDS).fill_null(""))
        self._usual = language or _recognised(" ".join(islice(first_words, _SAMPLE_WORDS)))
        self._recognised: set[str | None] = set()

    def of(self, words: pl.DataFrame) -> pl.DataFrame:
        """A row for each word of one part."""
        distinct = words["word"].fill_null("").unique(maintain_order=True)
        which = words["word"].fill_null("").cast(pl.Enum(distinct)).to_physical().to_numpy()
        trials, usual = runs(words, TRIAL_KEY)[1], self._usual
        zipf, languages = _zipf(distinct, usual)[which], np.full(len(trials), usual, object)
        if not self._is_given and len(words):
            # A text with few of this language's common words may be in another.
            shares = np.add.reduceat(zipf >= _COMMON_ZIPF, trials[:, 0], dtype=int) / np.diff(trials)[:, 0]
            for trial in np.flatnonzero(shares < _LEAST_COMMON_SHARE):
                rows = slice(*trials[trial])
                text = distinct.gather(which[rows])
                if (own := _recognised(" ".join(text), usual)) != usual:
                    zipf[rows], languages[trial] = _zipf(text, own), own
            self._recognised.update(languages)
        lines = runs(words, [*PAGE_KEY, "line"])[1]
        named = pl.Series(languages.tolist(), dtype=pl.String).replace(NO_LANGUAGE, None)
        return pl.DataFrame(
            {
                "length": _length(distinct).gather(which),
                "frequency": pl.Series(zipf, nan_to_null=True),
                "language": named.gather(np.repeat(np.arange(len(trials)), np.diff(trials)[:, 0])),
                "first_in_line": np.bincount(lines[:, 0], minlength=len(words)) > 0,
                "last_in_line": np.bincount(lines[:, 1] - 1, minlength=len(words)) > 0,
            }
        )

    def note_missing_frequencies(self) -> None:
        if self._recognised == {None}:
            notes.warning("The text's language was not recognised, so `frequency` is empty. Give --language.")
        elif self._recognised and (unlisted := self._recognised - {None, *known_languages()}):
            notes.warning(
                f"There are no word frequencies for the language {min(map(str, unlisted))}, so `frequency` is empty."
            )


def word_surprisals(words: pl.DataFrame, model: LanguageModel, progress: Progress) -> pl.Series:
    """For each of the stored `words`, given those before it in its trial, on whichever page."""
    texts = words["word"].fill_null("").to_list()
    found = model.surprisals([texts[first:end] for first, end in runs(words, TRIAL_KEY)[1]], progress)
    return pl.Series("surprisal", np.concatenate([np.zeros(0), *found]), nan_to_null=True)


def facts_by_region(regions: pl.DataFrame, words: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """Of the stored `regions` that hold any of these `words`, whose `facts` are given."""
    frequency = pl.col("frequency")
    inside = inner_join(regions, words.select(*TRIAL_KEY, "word_index").hstack(facts)).filter(
        pl.col("word_index").is_between("first_word", "last_word")
    )
    return inside.group_by(_REGION_KEY).agg(
        pl.when(frequency.null_count() == 0).then(frequency.mean()),
        pl.col("language").first(),
        pl.col("first_in_line", "last_in_line").any(),
        pl.col("^surprisal$").sum(),
        word_count=pl.len(),
    )


def region_facts(measured: pl.DataFrame, by_region: pl.DataFrame) -> pl.DataFrame:
    """A row for each of the `measured` regions."""
    return (
        left_join(measured.select(_REGION_KEY), by_region, _REGION_KEY)
        .drop(_REGION_KEY)
        .insert_column(0, _length(measured["text"]).alias("length"))
    )


def _length(texts: pl.Series) -> pl.Series:
    """In grapheme clusters, without the punctuation at either end."""
    bare = texts.str.replace_all(_OUTER_MARKS, "")
    return pl.Series(Spelling.of(bare).letters, dtype=pl.Int32).set(bare.is_null(), None)


@lru_cache(4096)
def _recognised(text: str, expected: str | None = None) -> str | None:
    return recognise_language(text, expected)


def _zipf(words: pl.Series, language: str | None) -> np.ndarray:
    if language in (None, NO_LANGUAGE):
        return np.full(len(words), np.nan)
    return np.array([_zipf_of(word, language) for word in words.to_list()], float)


@lru_cache(200_000)
def _zipf_of(word: str, language: str) -> float:
    per_million = frequency_per_million(word.replace("’", "'"), language)
    return round(math.log10(per_million) + 3, 2) if per_million else math.nan
