"""What each reader of a simulated data set is shown."""

from collections.abc import Callable, Sequence
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from gazerig.core.document import Document
from gazerig.core.errors import InputError
from gazerig.core.labels import IRRELEVANT, RELEVANT
from gazerig.core.seeds import random_stream
from gazerig.presenter.experiment import Block, Question, Stimulus
from gazerig.simulator.reader.topics import Topics

_DOCUMENTS_PER_SEARCH = 10
_NEAR_MISS_SHARE, _NEAREST_SHARE = 0.4, 0.03
_TITLES, _LIKED_TITLES = 6, 2
_LEAST_TITLE_WORDS, _MADE_TITLE_WORDS, _MOST_TITLE_LETTERS = 4, 8, 70
JUDGEMENT = Question(name="relevant", prompt="Was it relevant?", options=("Yes", "No"))


class Designs:
    """`can_show` tells whether a document can be drawn; those that cannot are passed over."""

    def __init__(
        self, documents: Sequence[Document], topics: Topics, seed: int, can_show: Callable[[Document], bool]
    ) -> None:
        self._documents, self._topics, self._seed, self._can_show = documents, topics, seed, can_show

    def blocks(self, task: str, reader: str, count: int) -> list[Block]:
        random = random_stream(self._seed, reader, "design")
        if task == "titles":
            return [self._titles(self._topics.taste(self._seed, reader)[1], count, random)]
        if task != "search":
            return [Block(task=task, documents=count, repeat_documents=True)]
        names = cycle(filter(self._has_enough, random.permutation(list(self._topics.members)).tolist()))
        sizes = [
            min(_DOCUMENTS_PER_SEARCH, count - first) for first in range(0, count, _DOCUMENTS_PER_SEARCH)
        ]
        return [self._search(next(names, ""), number, size, random) for number, size in enumerate(sizes)]

    def _has_enough(self, topic: str) -> bool:
        return any(self._can_show(self._documents[row]) for row in self._topics.members[topic])

    def _search(self, topic: str, number: int, count: int, random: np.random.Generator) -> Block:
        """Half are on the topic. Of the rest, some are those that resemble it most."""
        if not topic:
            raise InputError("No topic of the corpus has a document that can be shown.")
        on_topic = self._topics.rows_of(topic)
        others = np.setdiff1d(np.arange(len(self._documents)), on_topic)
        others = others[
            np.argsort(-self._topics.resemblance(self._topics.interest(topic))[others], kind="stable")
        ]
        near_count = max(3, round(_NEAREST_SHARE * len(others)))
        relevant_count = (count + int(random.integers(2))) // 2
        near_misses = round(_NEAR_MISS_SHARE * (count - relevant_count))
        draws = [
            (on_topic, relevant_count, RELEVANT, "on topic"),
            (others[:near_count], near_misses, IRRELEVANT, "near miss"),
            (
                others[near_count:] if len(others) > near_count else others,
                count - relevant_count - near_misses,
                IRRELEVANT,
                "off topic",
            ),
        ]
        stimuli = tuple(
            Stimulus(document=document.id, label=label, condition=condition)
            for rows, wanted, label, condition in draws
            for document in self._draw(rows, wanted, random)
        )
        return Block(
            name=f"search {number + 1}",
            task="search",
            interest=topic,
            stimuli=stimuli,
            shuffle=True,
            questions=(JUDGEMENT,),
        )

    def _titles(self, interest: str, count: int, random: np.random.Generator) -> Block:
        """Two of six are liked. The choice is made afterwards, so that gaze at the chosen gives nothing away."""
        liked, weights_of = self._topics.rows_of(interest), self._topics.interest(interest).weights_of
        others = np.setdiff1d(np.arange(len(self._documents)), liked)
        stimuli = []
        for number in range(count):
            # A title that hides its topic could not be told by anyone, so the plainer half of a draw is kept.
            candidates = dict.fromkeys(self._draw(liked, 2 * _LIKED_TITLES, random, as_title))
            plainest = sorted(candidates, key=lambda title: -weights_of(title.text.split()).mean())
            drawn = [(document, RELEVANT) for document in plainest[:_LIKED_TITLES]]
            drawn += [
                (document, IRRELEVANT)
                for document in self._draw(others, _TITLES - _LIKED_TITLES, random, as_title)
            ]
            by_title = {document.text: (document.id, label) for document, label in drawn}
            titles = tuple(random.permutation(list(by_title)).tolist())
            ids, labels = zip(*(by_title[title] for title in titles), strict=True)
            questions = tuple(
                Question(name=name, prompt=f"Your {name} choice?", options=titles)
                for name in ("first", "second")
            )
            stimuli.append(
                Stimulus(
                    id=f"list {number + 1}",
                    titles=titles,
                    title_ids=ids,
                    title_labels=labels,
                    questions=questions,
                )
            )
        return Block(task="titles", interest=interest, stimuli=tuple(stimuli))

    def _draw(
        self,
        rows: NDArray[np.int64],
        count: int,
        random: np.random.Generator,
        shown: Callable[[Document], Document] = lambda whole: whole,
    ) -> list[Document]:
        """Without repeats, unless there are too few."""
        drawn: list[Document] = []
        for row in random.permutation(rows):
            if len(drawn) == count:
                break
            if self._can_show(document := shown(self._documents[row])):
                drawn.append(document)
        if count and not drawn:
            raise InputError(
                "A topic of the corpus has no document that can be shown, or there is none outside it."
            )
        return [drawn[number % len(drawn)] for number in range(count)]


def as_title(document: Document) -> Document:
    """Its title; or, if that is only a word or two, the start of its text, as a search engine would show it."""
    words = document.title.split()
    words = (
        words
        if len(words) >= _LEAST_TITLE_WORDS
        else document.text.split(maxsplit=_MADE_TITLE_WORDS)[:_MADE_TITLE_WORDS]
    )
    while len(words) > 1 and len(" ".join(words)) > _MOST_TITLE_LETTERS:
        words.pop()
    return Document(document.id, " ".join(words)[:_MOST_TITLE_LETTERS])
