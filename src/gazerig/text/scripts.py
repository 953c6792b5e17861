"""Which characters cannot be drawn faithfully one after another, from left to right, whatever the font.

Unicode's own properties tell, so no script needs naming. Whether accents land on their letters depends on the font.
"""

import regex  # type: ignore[import-untyped]

ACCENTED = regex.compile(r"[^\p{M}\s]\p{M}+")
"""In NFC, a letter with the accents for which Unicode has no single character."""
SOFT_DOTTED = regex.compile(r"\p{Soft_Dotted}")

_RIGHT_TO_LEFT = regex.compile(
    r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}\p{Bidi_Class=RLE}\p{Bidi_Class=RLO}\p{Bidi_Class=RLI}]"
)
_SHAPED = regex.compile(
    r"""(?![\p{Script=Common}\p{Script=Inherited}\p{Script=Cyrillic}\p{Number}])
    (?: \P{Indic_Syllabic_Category=Other}       # syllables whose parts fuse and change places
      | \P{Joining_Type=Non_Joining}            # letters that change their form to join
      | \p{Mark}                                # a script's own marks
      | [\p{Hangul_Syllable_Type=L}\p{Hangul_Syllable_Type=V}\p{Hangul_Syllable_Type=T}]  # that NFC left apart
    )""",
    regex.VERBOSE,
)


def obstacle(character: str) -> str | None:
    """The end of a sentence about `character`, which comes from text in NFC, or None if it can be drawn."""
    if _RIGHT_TO_LEFT.match(character):
        return "is written from right to left, which gazerig cannot lay out"
    if _SHAPED.match(character):
        return "is of a script whose letters join or change places, which gazerig would draw misspelt in any font"
    return None
