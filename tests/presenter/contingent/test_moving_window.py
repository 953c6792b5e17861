from itertools import pairwise

import numpy as np
import pygame
import pytest

import gazerig
from gazerig import InputError, MovingWindow, Stimulus

TEXT = "No people were hurt in the accident."
HEBREW = "הילד נסע העירה וקנה שם ספרים."
LONG = "The reporter said on the evening news that after all the fuss no people were hurt in the accident."
NAN = float("nan")


def written(scene):
    words = scene.page.words
    return "".join(word.text + " _"[index in scene.filled_spaces] for index, word in enumerate(words))[:-1]


def pixels(frame):
    frame.paint(surface := pygame.Surface((960, 400)))
    return pygame.surfarray.array3d(surface).astype(int)


def letter_px(lab, text, word, letter, style=None):
    frame = lab.frame(text, style)
    return frame.typesetter.letters(frame.scene.page, word)[letter][1].centre_px


@pytest.mark.parametrize(
    ("text", "setting", "seen"),
    [
        (TEXT, {"moving_window": "7 letters"}, "xx xxxxxx xxxe hurt xx xxx xxxxxxxxx"),
        (TEXT, {"moving_window": "2+8 letters, filled"}, "xx_xxxxxx_xxxx hurt in thx_xxxxxxxxx"),
        (TEXT, {"moving_window": "1 word, mask #"}, "## ###### #### hurt ## ### #########"),
        (TEXT, {"moving_window": "all+1 words, filled"}, "No people were hurt in xxx_xxxxxxxxx"),
        (TEXT, {"moving_mask": "0+4 letters, filled"}, "No people were hxxx_xn the accident."),
        (TEXT, {"moving_mask": "1+0 words"}, "No people xxxx xxxx in the accident."),
        (HEBREW, {"moving_window": "0+4 letters"}, "xxxx xxx xxxxx xקנה שx xxxxxx"),
        (
            LONG,
            {"moving_window": "all+all letters"},
            LONG[:56] + " xxxx xx xxxxxx xxxx xxxx xx xxx xxxxxxxxx",
        ),
        (
            LONG,
            {"moving_window": "1 word, other lines shown"},
            "xxx xxxxxxxx xxxx on xxx xxxxxxx xxxx xxxx xxxxx xxx xxx" + LONG[56:],
        ),
    ],
)
def test_what_is_seen_from_the_fourth_words_second_letter(lab, text, setting, seen):
    style = {"monospace": text != HEBREW}
    act = lab.fixating((60, *letter_px(lab, text, 3, 1, style)))
    lab.run(lab.experiment(text, style=style, **setting), text=[act])
    assert written((frame := lab.flips[-1][1]).scene) == seen
    if text == TEXT and "_" not in seen:  # in a monospace font, it is the same as typing the mask
        assert np.abs(pixels(frame) - pixels(lab.frame(seen))).mean() < 0.01


def test_a_rows_own_setting_replaces_the_blocks(lab, tmp_path):
    (table := tmp_path / "items.csv").write_text(
        f'text,moving_window,moving_mask\n{TEXT},,\n{TEXT},None,\n{TEXT},3,\n{TEXT},,"1 word, mask -"\n'
    )
    block = gazerig.Block(stimuli=table, moving_window="1 word")
    experiment = lab.experiment(*block.stimuli, moving_window=block.moving_window)
    assert gazerig.Experiment.model_validate(experiment.model_dump(mode="json")) == experiment
    data = lab.run(experiment, text=[lab.fixating((60, *letter_px(lab, TEXT, 3, 1)))] * 4)
    assert data.table("trials").select("moving_window", "moving_mask").rows() == [
        ("1 word", None),
        (None, None),
        ("1+1 letters", None),
        (None, "1 word, mask -"),
    ]
    assert {TEXT, "xx xxxxxx xxxx hurx xx xxx xxxxxxxxx", TEXT.replace("hurt", "----")} < set(lab.seen())


@pytest.mark.parametrize(
    "wrong", ["03-Apr", "0 letters", "3 lines", "5, bold", "2000+1 letters", 2.5, True, {"after": -1}]
)
def test_a_window_that_makes_no_sense_is_refused(wrong):
    with pytest.raises(InputError, match="moving_window"):
        Stimulus(text=TEXT, moving_window=wrong)


def test_a_windows_stored_form_gives_it_back():
    window = MovingWindow(before="all", after=2, unit="words", spaces="filled", mask=" ", other_lines="shown")
    assert Stimulus(text=TEXT, moving_window=str(window)).moving_window == window


@pytest.mark.parametrize(("lost_ms", "is_hidden"), [(300, False), (700, True)])
def test_a_blink_leaves_the_mask_where_it_is_and_a_long_loss_hides_all(lab, lost_ms, is_hidden):
    x, y = letter_px(lab, TEXT, 3, 1)
    path = [
        (0, x, y),
        (60, x, y),
        (61, NAN, NAN),
        (60 + lost_ms, NAN, NAN),
        (61 + lost_ms, x, y),
        (120 + lost_ms, x, y),
    ]
    lab.run(lab.experiment(TEXT, moving_mask="1 word"), text=[(path, "space")])
    masked = TEXT.replace("hurt", "xxxx")
    assert lab.seen()[1:] == [masked, *["xx xxxxxx xxxx xxxx xx xxx xxxxxxxxx", masked] * is_hidden]
    assert [event["t_us"] for event in lab.events("mask_moved")] == [t_us for t_us, _ in lab.flips]


def test_noise_at_the_edge_of_a_letter_does_not_shake_the_window(lab):
    x, y = letter_px(lab, TEXT, 3, 1)
    path = [(ms, x + 6 + 3 * (-1) ** (ms // 7), y) for ms in range(0, 500, 7)]
    lab.run(lab.experiment(TEXT, moving_window="5"), text=[(path, "space")])
    assert lab.onset_us() < lab.flips[-1][0] < lab.onset_us() + 100_000


def test_repainting_only_what_changed_gives_each_whole_frame_with_live_drawings_too(lab):
    class Label(gazerig.GazeEvents):
        def enter(self, look):
            look.canvas.erase()
            look.canvas.highlight(look.area.box)
            look.canvas.note("here", look.area.box)

    style = {"monospace": False}
    places = [(70, *word.box.centre_px) for word in lab.frame(LONG, style).scene.page.words[::3]]
    experiment = lab.experiment(LONG, style=style, moving_window="3+6 letters, filled")
    lab.run(experiment, options={"on_gaze": Label()}, text=[lab.fixating(*places)])
    frames, surface, whole = (
        [frame for _, frame in lab.flips],
        pygame.Surface((960, 400)),
        pygame.Surface((960, 400)),
    )
    assert sum(bool(frame.over) for frame in frames) > 5
    frames[0].paint(surface)
    for earlier, frame in pairwise(frames):
        parts = frame.changed_parts(earlier, surface.get_rect())
        assert sum(part.width * part.height for part in parts) < 0.15 * 960 * 400
        for part in parts:
            frame.paint(surface, part)
        frame.paint(whole)
        assert surface.get_buffer().raw == whole.get_buffer().raw


def test_each_page_has_its_window_and_keeps_no_pixels_once_it_has_gone(lab):
    lab.run(lab.experiment(LONG * 6, LONG, moving_window="1 word"))
    assert [(event["trial"], event["page"]) for event in lab.events("window_moved")] == [
        ("0", 0),
        ("0", 1),
        ("1", 0),
    ]
    assert not any("picture" in vars(sheet) for _, frame in lab.flips for sheet in frame.sheets)


@pytest.mark.parametrize(
    ("stimulus", "rate_hz", "is_noted"),
    [
        ({"moving_window": "1 word"}, 120, True),
        ({"regions": {"target": "rest"}, "preview": "xxxx"}, 120, True),
        ({"moving_window": "1 word"}, 250, False),
        ({}, 120, False),
    ],
)
def test_a_tracker_too_slow_for_display_changes_is_noted(lab, caplog, stimulus, rate_hz, is_noted):
    experiment = lab.experiment(gazerig.Stimulus(text="Seals rest here.", **stimulus), duration_ms=50)
    lab.run(experiment, tracker=f"sim?rate={rate_hz}")
    assert (f"runs at {rate_hz} Hz, which is too slow" in caplog.text) == is_noted
