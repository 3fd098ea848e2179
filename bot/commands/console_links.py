"""Links to the AWS console, as the names that they stand for. No link is ever opened."""

import html
import re
from urllib.parse import unquote

_LINK = re.compile(
    r"<?(https://[\w.-]*console\.(?:aws\.amazon\.com|amazonaws(?:-us-gov\.com|\.cn))/[^\s|>]*)(?:\|[^>]*)?>?"
)
_REGION = r"([a-z]{2}(?:-[a-z]+)+-\d)\b"
_FORMS = {
    r"\b(i-[0-9a-f]{8,17})\b": "{0}",
    r"/clusters/[\w-]+/nodes/([\w.-]+)": "node/{0}",
    r"/clusters/([\w-]+)/nodegroups/([\w-]+)": "arn:aws:eks:{region}::nodegroup/{0}/{1}",
    r"(?:AutoScalingGroup\w*:id=|/details/)([\w.-]+)": "arn:aws:autoscaling:{region}::autoScalingGroupName/{0}",
}


def without_console_links(text: str) -> str:
    return _LINK.sub(lambda link: _meant_by(unquote(html.unescape(link[1]))) or link[0], text)


def _meant_by(url: str) -> str:
    region = re.search(rf"region={_REGION}", url) or re.search(rf"//(?:[\w-]+\.)?{_REGION}", url)
    for pattern, form in _FORMS.items():
        if found := re.search(pattern, url):
            return form.format(*found.groups(), region=region[1] if region else "")
    return ""
