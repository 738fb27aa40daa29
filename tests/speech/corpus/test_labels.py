import unicodedata

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sdpca.speech.corpus import Segment, phone_class, phone_classes, read_corpus, write_ctm, write_textgrid
from sdpca.speech.corpus.contents import Findings, disjoint, within
from sdpca.speech.corpus.label_lines import read_ctm
from sdpca.speech.corpus.phones import folding, without_contexts
from sdpca.speech.corpus.textgrid import read_textgrid

quick = settings(
    derandomize=True,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
TIMIT_PHONES = """b d g p t k dx q bcl dcl gcl pcl tcl kcl jh ch s sh z zh f th v dh m n ng em en eng nx l r
w y hh hv el iy ih eh ey ae aa aw ay ah ao oy ow uh uw ux er ax ix axr ax-h pau epi h#"""


def short_grid(*tiers):
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, 1, "<exists>", len(tiers)]
    for name, first, second in tiers:
        lines += ['"IntervalTier"', f'"{name}"', 0, 1, 2, 0, 0.25, f'"{first}"', 0.25, 1, f'"{second}"']
    return "".join(f"{line}\n" for line in lines)


GRID = short_grid(("words", "x", "y"), ("phones", "s", "é"))
CHRONOLOGICAL = """"Praat chronological TextGrid text file"
0 1   ! Time domain.
2   ! Number of tiers.
"TextTier" "bell" 0 1
"IntervalTier" "phones" 0 1
2 0 0.25
   "s"
1 0.1 "ding"
2 0.25 1
   "é"
"""


def long_grid(intervals, n_stated=None):
    lines = [
        'File type = "ooTextFile"',
        'Object class = "TextGrid"',
        "xmin = 0",
        "xmax = 1",
        "tiers? <exists>",
    ]
    lines += [
        "size = 1",
        "item []:",
        "item [1]:",
        'class = "IntervalTier"',
        'name = "phones"',
        "xmin=0",
        "xmax=1",
    ]
    lines.append(f"intervals: size = {n_stated or len(intervals)}")
    for number, (start, end, label) in enumerate(intervals, 1):
        lines += [f"intervals [ {number} ]:", f"xmin = {start}", f"xmax = {end}", f'text = "{label}" ']
    return "\n".join(lines)


def segments(folder, **options):
    return {each.name: each.segments for each in read_corpus(folder.path, **options).utterances}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.phn", "0 4000 s\n4000 16000 é\n"),
        ("A.PHN", "\ufeff0\t4000\ts \r\n\r\n4000\t16000\te\u0301"),
        ("a.phn", "0 0.25 s\n0.25 1.0 é\n"),
        ("a.phn", "0 0,25 s\n0,25 1,02 é\n"),
        ("a.lab", "0 2500000 s -12.5 WORD\n2500000 10000000 é -80.1\n///\n0 10000000 other\n"),
        ("a.lab", "0 4000 s\n4000 16000 é\n"),
        ("a_phone.lab", "0 2500000 x^x-s+é=x@1_2/A:0-0+1\n2500000 10000000 s-é+sil\n"),
        ("a.lab", "signal a\nnfields 1\n#\n\t0.25\t125\ts\n\t1.0\t125\té ; stress 1\n"),
        ("a.lab", "0.25 125 s\n1.0 125 é\n1.0 125 pau\n"),
        ("a.TextGrid", GRID),
        ("a.TextGrid", GRID.rstrip()),
        ("a.textgrid", GRID.encode("utf-16")),
        ("a.TextGrid", f"\ufeff{GRID.rstrip()}".encode("utf-16-le")),
        ("a.TextGrid", f"\ufeff{GRID.rstrip()}".encode("utf-16-be")),
        ("a.TextGrid", GRID.encode("utf-16-be")),
        ("a.TextGrid", GRID.replace("\n", "\r").replace("0.25", "0,25")),
        ("a.TextGrid", GRID.replace('File"\nObject class = ', 'File short"\n')),
        ("a.TextGrid", GRID.replace("\n0.25\n", ' 0.25 ! ends at 3 "s"\n')),
        ("a.TextGrid", CHRONOLOGICAL),
        ("a.lab", "0 2500000 s+é\n2500000 10000000 s-é\n"),
        ("a.phn", "# by hand\n#\n0 4000 s\n4000 16000 é\n"),
        ("a.phn", "0 4000 s\n4000 16000 é\n#\n"),
        ("all.ctm", ";; made by\na A 0.25 0.75 é;tag 0.9\na A 0 0.25 s\n"),
        (
            "all.ctm",
            "a 1 0 .25 s\na 1 * * <ALT_BEGIN>\na 1 .25 .75 é\na 1 * * <ALT>\na 1 .5 .5 o\na 1 * * <ALT_END>",
        ),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_every_format_gives_the_same_segments(folder, name, content):
    folder.audio("a.wav")
    folder.file(name, content)
    assert segments(folder) == {"a": ((0, 0.25, "s"), (0.25, 1, "é"))}


def test_samples_count_at_the_files_own_rate(folder):
    folder.audio("a.wav", rate=8000)
    folder.file("a.phn", "2000 8000 s")
    assert segments(folder) == {"a": ((0.25, 1, "s"),)}


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.phn", "0 8000 s\n8000 32000 z\n", "resampled"),
        ("a.phn", "0 250 s\n250 1000 z\n", "milliseconds"),
        ("a.phn", "0,8000,s\n", "spaces or tabs"),
        ("a.phn", "0 8000 s\n8000 z\n", "Line 2: 'z' is not a time"),
        ("a.phn", "0 8000 s\n8000 100 z\n", "Line 2 ends before"),
        ("a.phn", "0 8000 é".encode("latin-1"), "UTF-8"),
        ("a.lab", "she had your dark suit", "need times"),
        ("a.lab", "#\n0.5 125 s\n9.0 125 z\n", "run to 9.00 s"),
        ("a.TextGrid", "File type", "well-formed"),
        ("a.TextGrid", long_grid([(0, "soon", "s")]), "line 17 has 's' in place of a number"),
        ("a.TextGrid", long_grid([(0, "1e999", "s")]), "in place of a number"),
        ("a.TextGrid", long_grid([(0.5, 0.2, "s")]), "starts at 0.5 s but ends at 0.2 s"),
        ("a.TextGrid", short_grid(("A - phone", "s", "z"), ("B - phone", "s", "z")), "name one"),
        ("a.ctm", "b 1 0 1 s", "no recording"),
        ("a.ctm", "a A 0 1 s\na B 0 1 z", "Choose one channel"),
    ],
    ids=lambda value: value if len(value) < 12 else "",
)
def test_faulty_labels_are_named_and_the_audio_is_kept(folder, name, content, reason):
    folder.audio("a.wav")
    folder.file(name, content)
    corpus = read_corpus(folder.path)
    assert corpus.labels == ()
    assert corpus.skipped[0].name.startswith(name)
    assert reason in corpus.skipped[0].reason


def test_tier_and_channel_are_chosen(folder):
    folder.audio("a.wav")
    folder.file("a.TextGrid", GRID)
    ctm = folder.file("../both.ctm", "a A 0 1 left\na B 0 1 right")
    assert read_corpus(folder.path, tier="Words").labels == ("x", "y")
    assert read_corpus(folder.path, labels=ctm, channel=2).labels == ("right",)
    with pytest.raises(ValueError, match="tiers are 'words', 'phones'"):
        read_corpus(folder.path, tier="tones")


def test_labels_never_go_to_another_speakers_namesake(folder):
    folder.audio("wav/anna/a.wav", "wav/bob/a.wav", "wav/carl/a.wav", "wav/carl/b.wav")
    folder.file("wav/dora/a.wav", b"broken")
    for place in ["lab/anna/a", "lab/bob/a", "lab/dora/a", "lab/anna/b", "wav/bob/b", "lab/a"]:
        folder.file(f"{place}.phn", f"0 16000 {place}")
    assert segments(folder) == {
        "wav/anna/a": ((0, 1, "lab/anna/a"),),
        "wav/bob/a": ((0, 1, "lab/bob/a"),),
        "wav/carl/a": (),
        "wav/carl/b": (),
    }


def test_labels_are_found_beside_the_folder_of_audio(folder):
    folder.audio("wav/a.wav")
    folder.file("lab/a.lab", "#\n1.0 125 s")
    assert read_corpus(folder.path / "wav").labels == ("s",)


def test_words_do_not_stand_in_for_missing_phones(folder):
    folder.audio("a.wav", "b.wav")
    folder.file("a.phn", "0 16000 s")
    folder.file("b.wrd", "0 16000 she")
    assert segments(folder) == {"a": ((0, 1, "s"),), "b": ()}


@quick
@given(st.lists(st.tuples(st.integers(0, 20), st.integers(0, 20))), st.integers(0, 9), st.integers(1, 9))
def test_a_stretch_has_disjoint_parts_of_the_segments(spans, start, duration):
    given_segments = [Segment(first, last, str(index)) for index, (first, last) in enumerate(spans)]
    parts = within(disjoint(given_segments), start, duration)
    bounds = [0, *(time for part in parts for time in part[:2]), duration]
    assert bounds == sorted(bounds)
    for time in np.arange(duration) + 0.5:
        begun = [each for each in given_segments if each.start < min(each.end, start + time)]
        expected = [max(begun).label] if begun and max(begun).end > start + time else []
        assert [part.label for part in parts if part.start < time < part.end] == expected


@quick
@given(
    st.lists(st.integers(0, 10**6), min_size=2, max_size=8, unique=True).map(sorted),
    st.text('aé"#;<ə', min_size=1, max_size=4),
)
def test_what_is_written_is_read_back(tmp_path, times, label):
    written = [Segment(a / 1e6, b / 1e6, label) for a, b in zip(times[::2], times[1::2], strict=False)]
    write_ctm(tmp_path / "a.ctm", {"my file": written})
    assert read_ctm(tmp_path / "a.ctm") == {"my_file": {"1": written}}
    write_textgrid(tmp_path / "a.TextGrid", written, 2)
    intervals = read_textgrid(tmp_path / "a.TextGrid", None, Findings(tmp_path))
    assert [each for each in intervals if each.label] == written
    assert [0, *(each.end for each in intervals)] == [*(each.start for each in intervals), 2]


def test_overlapping_segments_are_not_written(tmp_path):
    overlapping = [Segment(0, 2, "a"), Segment(1, 3, "b")]
    with pytest.raises(ValueError, match="starts before 2 s"):
        write_textgrid(tmp_path / "a.TextGrid", overlapping)
    with pytest.raises(ValueError, match="starts before 2 s"):
        write_ctm(tmp_path / "a.ctm", {"a": overlapping})
    assert not list(tmp_path.iterdir())


def test_timits_61_phones_have_classes_and_fold_to_39():
    folded = folding(TIMIT_PHONES.split())
    assert len(folded) == 61
    assert len(set(folded.values()) - {""}) == 39
    assert [phone for phone, result in folded.items() if not result] == ["q"]
    assert all(phone_class(phone) == phone_class(result) for phone, result in folded.items() if result)


def test_classes_ignore_stress_and_know_other_alphabets_for_such():
    symbols = ["AA1", "sh", "NG_E", "t", "h#", "7", "s1"]
    assert list(map(phone_class, symbols)) == ["vowel", "fricative", "nasal", "stop", "silence", None, None]
    assert phone_classes(["AA1", "S"]) == {"AA1": "vowel", "S": "fricative"}
    assert set(phone_classes(["V", "@", "i:", "s"]).values()) == {None}


def test_real_xwaves_labels_agree_with_their_textgrids(formats):
    from_lab = read_corpus(formats / "emu", label_format="lab").utterances
    from_grid = read_corpus(formats / "emu", label_format="textgrid").utterances
    assert len(from_lab) == 7
    for lab, grid in zip(from_lab, from_grid, strict=True):
        # Only the .lab files name the opening silence.
        assert [each.label for each in lab.segments[1:]] == [each.label for each in grid.segments]
        ends = [each.end for each in grid.segments]
        assert [each.end for each in lab.segments[1:]] == pytest.approx(ends, abs=1e-4)


def test_real_hts_states_agree_with_their_phones(formats):
    phones, states = (
        read_corpus(formats / "lab", labels=formats / "lab" / f"arctic_a0009_{level}.lab")
        .utterances[0]
        .segments
        for level in ("phone", "state")
    )
    assert phones[:2] == ((0, 0.13, "sil"), (0.13, 0.205, "hh"))
    assert [each[1:] for each in states[4::5]] == [each[1:] for each in phones]


@pytest.mark.parametrize(
    ("name", "tier", "chosen"),
    [
        ("2speakers", "Speaker 1 - phone", "Speaker 1 - phone"),
        ("acoustic_corpus", None, "phone"),
        ("bobby_phones_elan", None, "phone"),
        ("bobby_words_with_newlines", None, '"word"'),
        ("damon_set_test", None, "phons"),
        ("mary", None, "phone"),
        ("maus_test", None, "MAU"),
        ("mfa_test", None, "phones"),
    ],
)
def test_real_textgrids(formats, name, tier, chosen):
    findings = Findings(formats)
    assert any(each.label for each in read_textgrid(formats / f"textgrid/{name}.TextGrid", tier, findings))
    (note,) = findings.notes
    assert repr(chosen) in note


def test_real_ctm_files(formats):
    tagged, scored = (read_ctm(formats / "ctm" / name) for name in ("lvc_hyp.ctm", "lvc_hypc.ctm"))
    assert [each.label for each in tagged["2347"]["A"][:4]] == ["THEY", "PRIDE", "ABOUT", "A;S"]
    assert tagged["2347"]["A"] == scored["2347"]["A"]
    assert (76.24, 76.38, "IT") in tagged["2347"]["B"]
    assert (76.38, 76.58, "AT") not in tagged["2347"]["B"]
    assert read_ctm(formats / "ctm/supervision_with_scores.ctm")["recording-1"]["0"][1] == (0.18, 0.2, "of")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize(
    ("intervals", "expected"),
    [
        ([("-0", "6.25e-05", ""), ("6.25E-005", "+1.", "ʃ")], [(6.25e-5, 1, "ʃ")]),
        ([(-0.5, -0.25, "a"), (-0.25, 0.5, "b")], [(0, 0.5, "b")]),
        ([(0, 0.3, "a"), (0.3, 0.3, "sp"), (0.3, 1, "b")], [(0, 0.3, "a"), (0.3, 1, "b")]),
        ([(0, 0.1 + 0.2, "a"), (0.1 + 0.2, 0.3, "sp"), (0.3, 1, "b")], [(0, 0.3, "a"), (0.3, 1, "b")]),
        ([(0, 0.31, "a"), (0.3, 1, "b")], [(0, 0.3, "a"), (0.3, 1, "b")]),
        (
            [(0, 0.3, '"a'), (0.3, 0.5, '5"'), (0.5, 1, "b")],
            [(0, 0.3, '"a'), (0.3, 0.5, '5"'), (0.5, 1, "b")],
        ),
        ([(0, 1, 'xmin = 1e-3 ! ""a"" \nitem [2]')], [(0, 1, 'xmin = 1e-3 ! "a" item [2]')]),
    ],
)
def test_textgrids_as_tools_write_them(folder, intervals, expected, encoding):
    folder.audio("a.wav")
    folder.file("a.TextGrid", long_grid(intervals).encode(encoding))
    corpus = read_corpus(folder.path)
    assert list(corpus.utterances[0].segments) == expected
    assert sum("TextGrids" in note for note in corpus.notes) == 1


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (long_grid([(0, 0.2, "a"), (0.2, 0.5, "b")], n_stated=3), "cut short"),
        (long_grid([(0, 0.4, "a"), (0.2, 0.5, "b")]), "overlap"),
        (long_grid([(0, 0.2, "a"), (0.2, 0.5, "b")], n_stated=1), "their tier 'phones'"),
    ],
    ids=["cut", "overlap", "stale count"],
)
def test_doubtful_textgrids_are_read_and_pointed_out(folder, text, remark):
    folder.audio("a.wav")
    folder.file("a.TextGrid", text)
    corpus = read_corpus(folder.path)
    assert corpus.utterances[0].segments == ((0, 0.2, "a"), (0.2, 0.5, "b"))
    assert any(remark in note for note in corpus.notes)


@pytest.mark.parametrize(
    ("labels", "phones"),
    [
        ("sil th+ih th-ih+s ih-s sp", "sil th ih s sp"),
        ("th+ih ih-s ax-h", "th s ax-h"),
        ("sil sil-a: a:-R R-@", "sil a: R @"),
        ("a:+R[2] a:+R[3] a:-R+@[2] R-@[2]", "a: a: R @"),
        ("ax-h+t ax-h-t+ax-h t-ax-h ax-hh s-ax-h+t", "ax-h t ax-h hh ax-h"),
        ("h# ax ax-h AX-H", "h# ax ax-h AX-H"),
        ("a well-known x-ray uh-huh +noise+ - t-", "a well-known x-ray uh-huh +noise+ - t-"),
    ],
)
def test_phones_lose_their_contexts_and_words_keep_their_hyphens(labels, phones):
    assert without_contexts(labels.split()) == phones.split()


@pytest.mark.parametrize(("label", "encoding"), [("é", "latin-1"), ("größe", "latin-1"), ("œ’", "cp1252")])
def test_a_textgrid_in_latin_1_is_read_with_a_note(folder, label, encoding):
    folder.audio("a.wav")
    folder.file("a.TextGrid", long_grid([("-0", "5e-1", label)]).replace("\n", "\r\n").encode(encoding))
    corpus = read_corpus(folder.path)
    assert corpus.utterances[0].segments == ((0, 0.5, label),)
    assert any("read as Latin-1" in note for note in corpus.notes)


@quick
@given(st.text(st.characters(categories=["Lu", "Ll"], max_codepoint=0x52F), min_size=1), st.booleans())
def test_utf_8_is_never_taken_for_latin_1(folder, label, is_late):
    # By default, chardet looks at the first 200,000 bytes alone.
    text = "! coding: latin-1\n" + " " * 300_000 * is_late + long_grid([(0, 1, label)])
    findings = Findings(folder.path)
    (segment,) = read_textgrid(folder.file("a.TextGrid", text.encode()), None, findings)
    assert segment.label == unicodedata.normalize("NFC", label)
