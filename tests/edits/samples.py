"""Model-written cases in each of the voices that edits must handle."""

QUESTION = "Which of the following is the most likely diagnosis?"
LABS = "Laboratory studies show:\nSodium 131 mEq/L\nGlucose 95 mg/dL"
VIGNETTE = (
    "A 58-year-old man comes to the physician because of pain in his left knee for the past 3 "
    "days. He has hypertension and gout. He takes lisinopril 15 mg and colchicine 0.5 mg daily. "
    "He denies fever or chills. His mother had a stroke. His blood pressure is 160/110 mm Hg. "
    f"Examination shows a swollen knee. {LABS}\n{QUESTION}"
)
POST = (
    "Hi everyone. I'm 24F and I have had a headache since yesterday. I took 400 mg of ibuprofen "
    "with some water and it really did nothing. I don't have a fever. My left eye is watering. "
    "Should I see a doctor? Thanks in advance!"
)
MESSAGE = (
    "Record:\nAge: 61 years\nGender: Male\nCurrent medication list: metformin, aspirin\n\n"
    "Patient message:\nI have been feeling dizzy for 2 days. Should I come in?"
)
ONE_LINER = "Antidote for heparin?"
NOTE = "Sore throat for 2 days\n26-year-old male; Has a headache; No fever"
ALL = (VIGNETTE, POST, MESSAGE, ONE_LINER, NOTE)
