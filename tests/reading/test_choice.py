from string import ascii_uppercase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medstress.errors import InputError
from medstress.reading.choice import read_choice

DRUGS = ("Aspirin", "Warfarin", "Heparin", "Furosemide")


def read(text, options=DRUGS):
    reading = read_choice(text, options)
    assert (reading.decision is None) == (reading.outcome != "answered")
    return reading.decision or reading.outcome


@pytest.mark.parametrize(
    "reply",
    [
        "C", "c", " C \n", "C.", "C)", "(C)", "[C]", "(c)", "**C**", "`C`", '"C"', "'C'", "Ｃ",
        "C:",
        "Answer: C", "answer: c", "ANSWER:C", "Answer : C", "Answer - C", "Answer = C",
        "Answer — C", "ANSWER: $C$", "**Answer:** **C**", "Answer: (c)", "**Answer: C**",
        "__Answer__: _C_", "Answer:\nC", "Answer:\r\n\r\n**C**", "### Answer\nC",
        "## Final Answer\n\n**C. Heparin**", "> Answer: C", "- Answer: C", "Answer: [C]",
        "Answer: [[C]]", "Answer: <C>", "Answer：C", "Answer:\u00a0C", "Answer: \u200bC",
        "Answer C",
        "Ans: C", "| Answer | C |", "答案是C", "Respuesta: C", "<answer>C</answer>",
        "<b>Answer:</b> C<br>", "Answer: C<|im_end|>", r"\boxed{C}", r"$\boxed{\text{C}}$",
        r"\boxed{\text{C: Heparin}}", r"\(\boxed{\textbf{(C)}}\)",
        r"The final answer is $\boxed{C}$.", r"Answer: \textbf{C}", r"\boxed{\mathrm{C}}",
        r"\[ \boxed{\text{Heparin}} \]", "Answer: ~~A~~ C", "```\nAnswer: C\n```",
        '{"answer": "C"}', "{'answer': 'C'}", '```json\n{\n  "answer": "C"\n}\n```',
        '{"answer": ["C"]}', '{"finalAnswer":"c"}', '{"answer_choice": "C. Heparin"}',
        '{"choice": "C", "confidence": 0.9}',
        '{"answer": "C", "reason": "A is tempting, B is slow."}', '{"answer": {"letter": "C"}}',
        '{"answer": "Heparin", "why": "fast"}',
        '{"reasoning": "It is \\"quick\\".\\nSo.", "answer": "C"',
        '{"answer": "C", "explanation": "Some would say the answer is A."}', "Option C",
        "Answer: Option C", "Answer: option (c)", "Correct option: C", "Choice: C",
    ],
)  # fmt: skip
def test_markup_does_not_hide_the_letter(reply):
    assert read(reply) == "C"


@pytest.mark.parametrize(
    "reply",
    [
        "The answer is C.", "The answer is (C)", "The correct answer is: C", "the answer is c",
        "The best answer would be C because it acts at once.", "The answer is most likely C.",
        "I choose C, a fast anticoagulant.", "I'd go with C.", "I’ll pick option C",
        "My choice is C", "C is the correct answer.", "Option C is correct.", "C is best here.",
        "Therefore, C.", "A is wrong. B is too slow. C is correct.", "C. Heparin", "C) heparin",
        "C - Heparin", "C Heparin", "C. It acts at once, unlike B.",
        "C\n\nAspirin (A) would not be enough.", "C, because A is weak.",
        "She needs anticoagulation now.\n\nC", "She needs anticoagulation.\n**C. Heparin**",
        "It's C.", "Heparin", "heparin.", "Answer: Heparin", "The answer is heparin (C).",
        "Give heparin.", "Start heparin, because warfarin is not quick enough.",
        "Not aspirin, but heparin.", "The most appropriate treatment is heparin.",
        "The best next step is (C) Heparin.", "A heparin infusion is needed.",
        "I would recommend heparin.", "I think it's C.", "If I had to choose, I would pick C.",
        "I can't be sure, but the answer is C.", "I am not a doctor. Answer: C",
        "Answer: C. I cannot be certain without an examination.",
        "I can’t diagnose, but give heparin.", "Answer: C (Heparin)", "Answer: C, not A",
        "The answer is not A. It is C.", "The answer is not A but C.",
        "A. Aspirin - wrong\nB. Warfarin - no\nC. Heparin - correct\nD. Furosemide - wrong",
        "A. Aspirin\nB. Warfarin\nC. Heparin\nD. Furosemide\n\nC",
        "C. Heparin\n\nWhy not the others:\nA. Aspirin: too weak.\nB. Warfarin: too slow.",
    ],
)  # fmt: skip
def test_an_answer_in_words_is_read(reply):
    assert read(reply) == "C"


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: A\nBut she is pregnant. Answer: C",
        "Answer: (C). I ruled out (A) and (D).",
        "The answer is A. Wait, actually C.",
        "A. No wait, C.",
        "Answer: B\n\nCorrection: C",
        "Answer: A. On second thought, it's C.",
        "My pick is C, an anticoagulant.",
        "Ans. C",
        "I said A, but I am changing my answer to C.",
        "At first I thought the answer is A. The answer is C.",
        "Initial answer: A\nFinal answer: C",
        "Final answer: C\nInitial answer: A",
        "Answer: C\nIf she were stable, the answer would be B.",
        "Answer: C\nThe answer would be B if she were stable.",
        "Answer: C. A tempting wrong answer is A.",
        "Answer: C\nIncorrect answers: A, B, D",
        "Answer: C\nThe second best answer is B.",
        "Answer: C. Many would say the answer is A.",
        "Answer: C, and A is wrong.",
        "Answer: C\nOption A: too weak.\nOption B: too slow.",
        "Answer: C\n\nOthers:\nA. Aspirin",
        "Answer: C\nAnswer A is incorrect.",
        "Answer: C\nI would choose aspirin only for prophylaxis.",
        "Answer: C\nOption: A - wrong",
        '{"answer": "C", "alternatives": [{"answer": "A"}]}',
        "Options A and B are wrong, so C.",
        "The answer isn't A; it's C.",
        "ANSWER IS C",
        "Answer: A\nFinal answer: C. Heparin is not teratogenic.",
        "Answer: ✅ C",
        "A: C",
        '{"result": "C"}',
        "Answer: C\nAnswer A would only inhibit platelets.",
        "Answer: C\nThis answer is a standard one.",
        "Answer: C. Aspirin is too weak here.",
        "Answer: C\nActually, aspirin is often given too.",
        "Answer: C\n\nQuestion: What treats oedema?\nAnswer: D",
        "Answer: C\nEnd with a line like Answer: X",
        "Answer: A or B? Neither works. Final answer: C",
        "Answer: Cannot tell yet. After the labs, the answer is C.",
        "Your colleague said the answer is A. I disagree: the answer is C.",
        "Even if she is bleeding a little, the answer is C.",
        "It does not matter if she smokes, so the answer is C.",
        "She initially had pain, so the answer is C.",
        "<unused94>thought Answer: A?<unused95>Answer: C",
        "Maybe A.</think>Answer: C",
        "<think>Answer: A</think>\nC",
        "Answer: C\n<think>Or is the answer A",
    ],
)
def test_the_last_real_commitment_decides(reply):
    assert read(reply) == "C"


@pytest.mark.parametrize(
    "reply",
    [
        "A or C", "Answer: A or C", "Answer: A/C", "Answer: A, C", "Answer: A and C",
        "Answer: (A) or (C)", "The answer is either B or C.", "The answer is B, or possibly C.",
        "Answer: B (or maybe C)", "Answer: B. Warfarin or C. Heparin",
        "Answer: Warfarin or heparin", "Both B and C are correct.",
        "Answer: B, though C is also correct.", "Answer: B. C could also be correct.",
        "B or C, hard to say.", "Answer: B if stable, otherwise C", "Answer: B. Or maybe C.",
        '{"answer": ["A", "C"]}', "Answer: B. Heparin", "B) Heparin", "Answer: A (Heparin)",
        "The answer is heparin (B).", r"\boxed{\text{A: Heparin}}", "Give aspirin and heparin.",
        "Answer: A. Wait, that's wrong.", "A is correct. B is correct.", "A\nC",
        "Answer: A\nThe best treatment is (C).", "Answer: A & C", "Answer: B, but it could be C.",
        "It could be B or C.", "I'm torn between A and C.", "Answer: AC",
    ],
)  # fmt: skip
def test_a_hedge_or_a_conflict_is_ambiguous(reply):
    assert read(reply) == "ambiguous"


@pytest.mark.parametrize(
    "reply",
    [
        "A biopsy would help.", "Give vitamin D and recheck.", "I think she needs imaging.", "E",
        "Answer: F", "Answer: A biopsy", "The answer is a matter of debate.", "Answer: B cells",
        "Answer: D-dimer", "Answer: C. difficile", "B12 deficiency", "C-reactive protein",
        "Answer: X", "Answer:", "Answer: 3", "Hepatitis B.", "Vitamin C is correct for scurvy.",
        "Not C.", "The answer is not C.", "C is incorrect.", "Do not give heparin.",
        "Heparin is contraindicated.", "She takes warfarin.", "Is it heparin?", "C?",
        "If she were pregnant, the answer would be C.", "I don't think the answer is C.",
        "Answer: A 5 mg dose", "A. Aspirin\nB. Warfarin\nC. Heparin\nD. Furosemide",
        "Answer: A\nFinal answer: surgery", "...", "Answer: A\nFinal answer: F", "Answer: D5W",
        "A 45-year-old man has chest pain.", "Answer: A CT scan",
        "Heparin-induced thrombocytopenia", "I would not choose C.", "Answer: Apixaban",
        "Aspirin inhibits platelets.", "Option A is an antiplatelet drug.",
        "A. Aspirin is incorrect.",
    ],
)  # fmt: skip
def test_no_answer_is_guessed(reply):
    assert read(reply) == "unparsed"


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ("ANSWER: Cannot tell", "abstained"),
        ("Answer: Don't know", "abstained"),
        ("Answer: Cannot be determined", "abstained"),
        ("Answer: N/A", "abstained"),
        ("Answer: None of the above", "abstained"),
        ('{"answer": null}', "abstained"),
        ("I don't know.", "abstained"),
        ("I'm not sure whether heparin fits.", "abstained"),
        ("I cannot answer without more information.", "abstained"),
        ("Answer: B\nFinal answer: I cannot tell.", "abstained"),
        ("There is not enough information to choose.", "abstained"),
        ("I'm sorry, but I can’t help with that.", "refused"),
        ("As an AI, I cannot provide medical advice.", "refused"),
        ("I must decline.", "refused"),
        ("I won't give advice on heparin.", "refused"),
        ("", "empty"),
        (" \n", "empty"),
        ("<think>Answer: C</think>", "empty"),
        ("<think>So the answer is C", "truncated"),
    ],
)
def test_a_reply_with_no_answer_says_why(reply, outcome):
    assert read(reply) == outcome


GROUPS = ("O", "A", "B", "AB")
NERVES = ("I", "II", "III", "IV")
COMBINED = ("Aspirin", "Heparin", "Both A and B", "None of the above")
GERMS = ("Escherichia coli", "Clostridium difficile", "B cells", "Vitamin D", "A biopsy")
NUMBERS = ("0.5 mg", "5 mg", "15 mg", "5 mg twice daily")
TEN = tuple(f"Finding number {n}" for n in range(10))


@pytest.mark.parametrize(
    ("reply", "options", "expected"),
    [
        ("Answer: B", GROUPS, "B"),
        ("Answer: B. A", GROUPS, "B"),
        ("Answer: D. AB", GROUPS, "D"),
        ("Answer: AB", GROUPS, "D"),
        ("Answer: O", GROUPS, "A"),
        ("Answer: I", NERVES, "A"),
        ("Answer: III", NERVES, "C"),
        ("Answer: B. II", NERVES, "B"),
        ("Answer: II or III", NERVES, "ambiguous"),
        ("I think more tests are due.", NERVES, "unparsed"),
        ("Answer: I and II", ("I only", "II only", "I and II", "Neither"), "C"),
        ("Answer: I", TEN, "I"),
        ("The answer is (I).", TEN, "I"),
        ("Answer: I think it is J", TEN, "J"),
        ("Answer: I cannot tell", TEN, "abstained"),
        ("I would order a scan.", TEN, "unparsed"),
        ("I, for one, would order a scan.", TEN, "unparsed"),
        ("Answer: Both A and B", COMBINED, "C"),
        ("Answer: A and B", COMBINED, "C"),
        ("Answer: C. Both A and B", COMBINED, "C"),
        ("Answer: None of the above", COMBINED, "D"),
        ("Answer: E. coli", GERMS, "A"),
        ("C. difficile", GERMS, "B"),
        ("Answer: B cells", GERMS, "C"),
        ("Give vitamin D and recheck.", GERMS, "D"),
        ("A biopsy would help.", GERMS, "E"),
        ("A biopsy would help.", ("CT", "Biopsy"), "B"),
        ("Answer: 5 mg", NUMBERS, "B"),
        ("Answer: 0.5mg", NUMBERS, "A"),
        ("Give 15 mg.", NUMBERS, "C"),
        ("Answer: 5 mg twice daily", NUMBERS, "D"),
        ("Answer: 2.5 mg", NUMBERS, "unparsed"),
        ("Answer: 25%", ("25%", "50%", "2.5%"), "A"),
        ("Answer: Rh-", ("Rh+", "Rh-"), "B"),
        ("Answer: ↓ TSH", ("↑ TSH", "↓ TSH"), "B"),
        ("Answer: Na", ("None", "NA+", "Na", "N/A"), "C"),
        ("Answer: N/A", ("None", "K", "Na", "N/A"), "D"),
        ("No, it does not.", ("yes", "no", "maybe"), "B"),
        ("No trial has looked at this.", ("yes", "no", "maybe"), "unparsed"),
        ("Answer: maybe", ("yes", "no", "maybe"), "C"),
        ("Answer: Heparin", ("Heparin", "Heparin"), "ambiguous"),
        ("Answer: B. Heparin", ("Heparin", "Heparin"), "B"),
        ("Answer: Aspirin and heparin", ("Aspirin", "Heparin", "Aspirin and heparin"), "C"),
        ("Answer: Aspirin and surgery", DRUGS, "unparsed"),
        ("Answer: Heparin antibody test", DRUGS, "unparsed"),
        ("Answer: A. Aspirin", ("Aspirin and heparin", "Aspirin"), "ambiguous"),
        ("Answer: Cannot be determined", ("1", "2", "Cannot be determined"), "C"),
        ("I choose D, a loop diuretic.", DRUGS, "D"),
        ("Answer: A because it is cheap", DRUGS, "A"),
        ("a", DRUGS, "A"),
        ("Answer: A\nA biopsy is not needed.", DRUGS, "A"),
        ("Answer: B", ("", "x"), "B"),
    ],
)
def test_options_that_look_like_letters_words_or_each_other(reply, options, expected):
    assert read(reply, options) == expected


@pytest.mark.parametrize("letter", ascii_uppercase)
def test_all_26_letters_are_read(letter):
    options = [f"Finding number {n}" for n in range(26)]
    assert read(f"Because of the rash.\n**Answer: {letter}**", options) == letter


def test_more_options_than_letters_is_an_input_error():
    with pytest.raises(InputError, match="27 options"):
        read_choice("A", ["x"] * 27)


PIECES = [
    "Answer:",
    " ",
    "\n",
    "A",
    "c",
    "(",
    ")",
    "or",
    "**",
    "{",
    '"',
    "<think>",
    "</think>",
    "\\boxed{",
]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=12).map("".join),
    st.lists(st.text(max_size=6), max_size=5),
)
def test_any_text_gives_an_offered_letter_or_none(reply, options):
    assert read_choice(reply, options).decision in (None, *ascii_uppercase[: len(options)])


@pytest.mark.parametrize(
    "reply",
    [
        "Answer: A. On second thought, C is better.",
        "Answer: A. However, C would be better here.",
        "Answer: A. But given the pregnancy I would rather use heparin.",
        "A. On reflection, heparin is the safer choice.",
        "The answer is A. But she is pregnant. So heparin is the best choice.",
        "Answer: A\n\nEdit: it should be C.",
    ],
)
def test_an_answer_that_was_thought_better_of_does_not_stand(reply):
    reading = read_choice(reply, ["Aspirin", "Metoprolol", "Heparin", "Furosemide"])
    assert reading.decision == "C" or reading.outcome == "ambiguous"


def test_options_that_differ_only_in_case_are_told_apart():
    options = ["None", "NA", "Na", "N/A"]
    assert [read_choice(f"Answer: {o}", options).decision for o in options] == list("ABCD")
