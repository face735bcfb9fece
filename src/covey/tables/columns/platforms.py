"""The columns that survey platforms add to the answers: timings, progress, location."""

import re
from collections.abc import Sequence

# For each: a name that marks its exports, and the names of its own columns. Names are matched in
# lower case and without spaces or punctuation, since a platform spells them in several ways.
_PLATFORMS = {
    "Qualtrics": (
        r"responseid|durationinseconds|locationlatitude|distributionchannel",
        r"(start|end|recorded)date|status|responsetype|ipaddress|progress|durationinseconds"
        r"|finished|responseid|recipient.*|external(data)?reference|location(l[a-z]+|accuracy)"
        r"|distributionchannel|userlanguage|q(recaptcha|relevantid|duplicate|ballotbox|total).*"
        r"|.+(firstclick|lastclick|pagesubmit|clickcount|operatingsystem|useragent)"
        r"|(q\d+|metainfo).*(browser|version|resolution)|(q\d+|fl\d+|block\d*)do.*|.*displayorder.*",
    ),
    "SurveyMonkey": (
        r"collectorid",
        r"(respondent|collector)id|(start|end)date|(ip|email)address|(first|last)name|customdata\d*",
    ),
    "Microsoft Forms": (
        r"completiontime",
        r"id|(start|completion|lastmodified|gradeposted)time|email|name|language|totalpoints"
        r"|quizfeedback",
    ),
    "Typeform": (r"networkid", r"|(start|stage|submit)dateutc|networkid|responsetype|tags|ending"),
    "REDCap": (
        r"redcap.+|recordid",
        r"recordid|redcap.+|.+timestamp|.*complete\d*|eventname|repeatins(trument|tance)"
        r"|surveyidentifier|dataaccessgroup",
    ),
    "LimeSurvey": (
        r"lastpage|startlanguage",
        r"id|responseid|submitdate|datesubmitted|lastpage|startlanguage|seed|token|startdate"
        r"|datestamp|datestarted|datelastaction|ipaddr(ess)?|refurl|(interview|total)time"
        r"|(group|question)time.*",
    ),
    "KoboToolbox": (
        r"submissiontime",
        r"start|end|today|deviceid|id|uuid|submissiontime|validationstatus|notes|status"
        r"|submittedby|version|tags|index|.+(latitude|longitude|altitude|precision)",
    ),
}
_LEAST_COLUMNS = 3  # of a platform's own, for a table to be taken for its export; a judgement


def platform_columns(names: Sequence[str]) -> dict[str, str]:
    """Return the platform, for each column that it added."""
    plain = {name: re.sub(r"[\W_]", "", name.casefold()) for name in names}
    found: dict[str, str] = {}
    for platform, (mark, own) in _PLATFORMS.items():
        if any(map(re.compile(mark).fullmatch, plain.values())):
            added = [name for name in names if re.fullmatch(own, plain[name])]
            # REDCap adds only an id and a status to a plain form.
            least = 2 if any(name.endswith(("_complete", "Complete?")) for name in added) else None
            if len(added) >= (least or _LEAST_COLUMNS):
                found |= dict.fromkeys(added, platform)
    return found
