"""What alerting tools post to Slack.

Alertmanager's were recorded from version 0.25, with its default template ("plain") and with one that lists the labels
("detailed"). The others are written after each tool's documented default message.
"""

import json
from pathlib import Path

ALERTMANAGER = json.loads(Path(__file__).with_name("alertmanager.json").read_text())


def alertmanager(name, namespace="shop", workload="checkout"):
    return json.loads(json.dumps(ALERTMANAGER[name]).replace("shop", namespace).replace("checkout", workload))


def grafana(state="FIRING:1", colour="#D63232"):
    labels = ("alertname = High replica count", "deployment = checkout", "grafana_folder = cart", "namespace = shop")
    lines = [f"**{state.partition(':')[0].title()}**", "Value: B=14, C=1", "Labels:", *(f" - {e}" for e in labels)]
    text = "\n".join([*lines, "Source: http://grafana.example.com/alerting/a/view"])
    title = f"[{state}] High replica count cart (checkout shop)"
    return {
        "attachments": [{"title": title, "fallback": title, "text": text, "color": colour, "footer": "Grafana v11.3.0"}]
    }


def datadog(state="Triggered", colour="a30200"):
    title = f"{state}: Replicas are high on kube_deployment:checkout,kube_namespace:shop"
    fields = [
        {"title": "Tags", "value": "kube_deployment:checkout, kube_namespace:shop"},
        {"title": "Notified", "value": "@slack-cart"},
    ]
    return {
        "attachments": [
            {"title": title, "fallback": title, "text": "Metric value: 14.0", "fields": fields, "color": colour}
        ]
    }


def pagerduty(state="Triggered", colour="c0183c"):
    title = "*<https://example.pagerduty.com/incidents/Q1|#412: [FIRING:1] KubeHpaMaxedOut (checkout shop warning)>*"
    details = [{"type": "mrkdwn", "text": each} for each in ("*Service:* Storefront", f"*Status:* {state}")]
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": title}}, {"type": "section", "fields": details}]
    return {"attachments": [{"color": colour, "blocks": blocks}]}


def cloudwatch(state="ALARM", mark=":rotating_light:"):
    link = "https://console.aws.amazon.com/cloudwatch/home?region=us-east-1"
    title = f"*<{link}|{mark} CloudWatch Alarm | workers-too-large | us-east-1 | Account: 111122223333>*"
    reason = "Threshold Crossed: 1 datapoint [12.0] was greater than the threshold (10.0)."
    fields = {
        "Alarm State": state,
        "Namespace": "AWS/AutoScaling",
        "Metric": "GroupInServiceInstances",
        "AutoScalingGroupName": "workers",
    }
    blocks = [{"type": "section", "text": {"type": "mrkdwn", "text": each}} for each in (title, reason)]
    blocks.append(
        {
            "type": "section",
            "fields": [{"type": "mrkdwn", "text": f"*{key}*\n{value}"} for key, value in fields.items()],
        }
    )
    return {"attachments": [{"blocks": blocks}]}
