"""The names of columns that a file of records needs no option for."""

# Where a file has several columns of one list, the earliest name wins.
RECORD = ("record_id", "record", "sitting_id", "attempt_id")
_PEOPLE = ("examinee", "candidate", "student", "person", "participant", "respondent", "user")
EXAMINEE = (*(f"{who}_id" for who in _PEOPLE), "subject_id", *_PEOPLE)
ITEM = ("item_id", "item", "item_name", "question_id", "question", "task_id", "task")
FLAGS = ("correct", "is_correct")
CORRECT = (*FLAGS, "item_score", "score", "outcome")
ANSWER = ("answer", "choice")
RESPONSE = ("resp", "response")  # either of the two above
SCHEDULED = ("scheduled_options", "scheduled_count", "scheduled", "k")
OTHERS = ("id", "taken_at", "form_id", "counted", "unanswered", "schedule", "answers")
ALL = (*RECORD, *EXAMINEE, *ITEM, *CORRECT, *ANSWER, *RESPONSE, *SCHEDULED, *OTHERS)

WIDE_RECORD = ("response_id",)  # in a long file, it numbers the rows
PLATFORM_USER = ("email_address", "username", "id_number")

ATTRIBUTE_PREFIX = "attributes."
