"""Made-up QTI, with an element to a line so that a fault's line can be checked."""

import io
import zipfile

WHEN = "2027-01-31T09:30:00+01:00"


def zipped(members):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return saved.getvalue()


def element(tag, *inside, **attributes):
    stated = "".join(f' {k}="{v}"' for k, v in attributes.items() if v is not None)
    return f"<{tag}{stated}>{''.join(map(str, inside))}</{tag}>"


def holding(tag, values):
    listed = values if isinstance(values, list) else [values]
    return "" if values is None else element(tag, *(element("value", each) for each in listed))


def variable(name, answer, right=None, kind="identifier", cardinality="single"):
    inside = holding("correctResponse", right), holding("candidateResponse", answer)
    return element(
        "responseVariable", *inside, identifier=name, baseType=kind, cardinality=cardinality
    )


def attempt(
    item_id, answer=None, score=None, most=None, *, seconds=None, status="final", at=WHEN, **about
):
    outcomes = [
        element("outcomeVariable", element("value", value), identifier=name, baseType="float")
        for name, value in (("SCORE", score), ("MAXSCORE", most))
        if value is not None
    ]
    inside = [variable("numAttempts", 1, kind="integer"), variable("RESPONSE", answer, **about)]
    inside += [variable("duration", seconds, kind="duration")] * (seconds is not None)
    return element(
        "itemResult", *inside, *outcomes, identifier=item_id, sessionStatus=status, datestamp=at
    )


def result(*attempts, session=None, examinee=None, test="T", at=WHEN):
    """The first attempt is on line 4."""
    sessions = element("sessionIdentifier", identifier=session) if session else ""
    lines = [
        element("context", sessions, sourcedId=examinee),
        element("testResult", identifier=test, datestamp=at),
        *attempts,
    ]
    namespace = "http://www.imsglobal.org/xsd/imsqti_result_v2p1"
    return element("assessmentResult", *(f"\n{line}" for line in lines), xmlns=namespace)


def item(
    item_id, right=None, rules="match_correct", *, mapping="", most=None, options="", **declared
):
    """`rules` names a template, or is XML, or is None for an item that a person marks."""
    declared = {
        "identifier": "RESPONSE",
        "cardinality": "single",
        "baseType": "identifier",
    } | declared
    choices = (element("simpleChoice", "Some text", identifier=each) for each in options)
    template = f"http://www.imsglobal.org/question/qti_v2p1/rptemplates/{rules}"
    inside = [
        element("responseDeclaration", holding("correctResponse", right), mapping, **declared),
        element("outcomeDeclaration", identifier="SCORE"),
        element("outcomeDeclaration", holding("defaultValue", most), identifier="MAXSCORE"),
        element("itemBody", element("choiceInteraction", *choices)),
    ]
    if rules:
        is_xml = rules.startswith("<")
        inside.append(
            element("responseProcessing", rules * is_xml, template=None if is_xml else template)
        )
    namespace = "http://www.imsglobal.org/xsd/imsqti_v2p2"
    return element("assessmentItem", *inside, identifier=item_id, xmlns=namespace)


def ref(item_id, href=None, weight=None, category=None):
    weighed = "" if weight is None else element("weight", identifier="W", value=weight)
    href = href or f"{item_id}.xml"
    return element("assessmentItemRef", weighed, identifier=item_id, href=href, category=category)


def assessment(*refs, test_id="T", totals=""):
    """The first reference is on line 2."""
    section = element("assessmentSection", *(f"\n{each}" for each in refs))
    return element("assessmentTest", element("testPart", section), totals, identifier=test_id)
