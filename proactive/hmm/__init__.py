"""The two-level hidden Markov model of title relevance (Salojärvi, Puolamäki & Kaski 2005)."""

from gazerig.proactive.hmm.classifier import TitleHMM

__all__ = ["TitleHMM"]
