"""Ordinary words and unasked answers, by the real bot on the real control plane."""

from types import SimpleNamespace

import pytest

from tests import manifests as m
from tests.lab import alert_messages as alerts
from tests.lab.bot_process import ASKER, LAB_CLUSTER, Bot
from tests.lab.incidents import three_replicas_for_days
from tests.lab.processes import wait_for
from tests.lab.slack import CHANNEL

NODE, NODE_GROUP = "ip-10-0-8-40.ec2.internal", "eks-general-0f0ba2dd-a714-40c3-b2d9-ae1a7d848f8b"
CHECKOUT, CART, SCAN, PLAN = "shop/checkout", "shop/cart", "autoscalers", "free"
CONSOLE = "https://us-east-1.console.aws.amazon.com"


@pytest.fixture
def shop(plane, aws, slack, redis_server, bot_kubeconfig, tmp_path, clock):
    aws.add_group("workers", desired=1)
    group = aws.add_group(NODE_GROUP, desired=1, tags={"eks:nodegroup-name": "general", "eks:cluster-name": "lab"})
    aws.advance(60)
    node = m.node(NODE, next(iter(group.states())), taints=[{"key": "apart", "effect": "NoSchedule"}])
    wait_for(
        lambda: all(each["metadata"]["name"] != "shop" for each in plane.call("GET", "/api/v1/namespaces")["items"])
    )
    with plane.namespace("shop"), plane.holding(node):
        three_replicas_for_days(plane, "shop")
        for name in ("cart", "kube-state-metrics", *(f"app-{n}" for n in range(6))):
            plane.apply(workload := m.workload(name, "shop", 0), m.hpa(workload, m.resource("cpu", 80)))
        plane.apply(m.pod("huge", "shop", requests={"cpu": "9000"}))
        slack.joined |= {"C0OTHER", "C0TEAM"}
        settings = {"alerts": {"channels": [CHANNEL, "C0TEAM"]}, "clusters": [LAB_CLUSTER], "clock": clock}
        reading = {"channels": {CHANNEL: [], "C0OTHER": [], "C0TEAM": ["team"]}}
        with Bot(tmp_path, slack, bot_kubeconfig, redis_server.url, aws=aws, reading=reading, **settings) as bot:
            yield SimpleNamespace(
                bot=bot,
                instance=next(iter(group.states())),
                pod=plane.pods("shop", "app=checkout")[0]["metadata"]["name"],
            )
        assert "Traceback" not in bot.log.read_text()


def ways_of_asking(shop):
    return {
        "why is checkout stuck at 3 replicas?": CHECKOUT,
        "describe hpa checkout -n shop": CHECKOUT,
        "kubectl get hpa checkout -n shop -o yaml": CHECKOUT,
        "I'm wondering why checkout won't scale in": CHECKOUT,
        "what's up with checkout": CHECKOUT,
        "can you take a look at `checkout` in shop, please?": CHECKOUT,
        "checkout has been at 3 pods since the deploy": CHECKOUT,
        "Checkout isn’t coming down, any idea why?": CHECKOUT,
        "help me understand checkout": CHECKOUT,
        "is checkout stuck in cooldown?": CHECKOUT,
        "checkout went 3 -&gt; 10 - the pods' cpu is low": CHECKOUT,
        "why is kube state metrics stuck": "kube-state-metrics",
        "nodes not scaling down": SCAN,
        "pods stuck in pending": "huge",
        "is the checkout deployment ok?": CHECKOUT,
        "what's holding shop/checkout": CHECKOUT,
        "why do we still have 3 replicas of checkout": CHECKOUT,
        "why didn't checkout go back down last night?": "checkout",
        "what if we set memory=95 on checkout?": "2 replicas",
        shop.pod: CHECKOUT,
        f"pod/{shop.pod} -n shop": CHECKOUT,
        f"why is {shop.pod} still around?": CHECKOUT,
        "ip-10-0-8-40": NODE,
        "10.0.8.40": NODE,
        "node 10.0.8.40": NODE,
        "why is ip-10-0-8-40 still there?": NODE,
        "when will 10.0.8.40 go away": NODE,
        "nodegroup/general": NODE,
        "why isn't the general node group shrinking?": NODE,
        f"why won't {shop.instance} terminate": "",
        f"<{CONSOLE}/ec2/home?region=us-east-1#InstanceDetails:instanceId={shop.instance}>": "",
        f"<{CONSOLE}/ec2/home?region=us-east-1#AutoScalingGroupDetails:id=workers;view=details>": "workers",
        f"look at <{CONSOLE}/eks/home?region=us-east-1#/clusters/lab/nodegroups/general|this> please": NODE,
        "shop": SCAN,
        "anything stuck in the shop namespace?": SCAN,
        "why aren't nodes scaling down?": SCAN,
        "is the cluster healthy": SCAN,
        "scan --cluster all": SCAN,
        "pending": "shop/huge",
        "why are pods pending in shop?": "shop/huge",
        "what is this costing?": PLAN,
        "where can we save money": PLAN,
    }


UNDER_AN_ALERT = {
    **dict.fromkeys(
        ("what's going on?", "investigate", "any idea?", "could you look into this?", "why is this firing", "thoughts"),
        CHECKOUT,
    ),
    "is it safe to ignore this?": CHECKOUT,
    "can you explain this in english": CHECKOUT,
    "is this a false-positive": CHECKOUT,
    "and how is cart doing?": CART,
}


def test_ways_of_asking(shop, slack, say, mention, press):
    replies = {text: (say(text), words) for text, words in ways_of_asking(shop).items()}
    for text, words in UNDER_AN_ALERT.items():
        replies[text] = mention(f"@scalewhy {text}", slack.alert(**alerts.alertmanager("one firing, plain"))), words
    missed = [(text, e.text) for text, (e, words) in replies.items() if e.only_for or words not in e.text]
    assert not missed, "\n".join(map(str, missed))
    assert ("general" in (named := replies["nodegroup/general"][0].content), NODE_GROUP in named) == (True, False)

    under = slack.alert(text="checkout is slow")
    assert len(say("are checkout and cart ok?").buttons) == 2
    assert all(
        mention(f"@scalewhy {text}", under).only_for
        for text in ("why is chekout stuck", "what about billing-api then?")
    )
    guess = mention("@scalewhy grace 900", under)
    assert (guess.only_for, "Approval needed" in press(guess, CHECKOUT).text) == (ASKER, True)
    mention("@scalewhy why is cart so big?", under)
    assert mention("@scalewhy grace 900", under).only_for
    assert len(mention("@scalewhy does it need more workers?", under).buttons) == 2
    assert "eu-west-1" in say(f"<{CONSOLE}/ec2/home?region=eu-west-1#AutoScalingGroupDetails:id=workers>").text
    assert "it's black friday" in say("mute checkout 7d it's black friday -n shop").content
    assert "it's black friday" in say("mutes").content
    assert "Approval needed" in press(say("what-if checkout memory=95"), "fix:hpa.set-target").text


def firing(**more):
    return alerts.alertmanager("one firing, detailed") | more


SILENCE = [
    *(alerts.alertmanager(f"{name}, {style}") for name in ("resolved", "watchdog") for style in ("plain", "detailed")),
    alerts.grafana("RESOLVED", "#36a64f"),
    alerts.datadog("Recovered", "2eb886"),
    alerts.pagerduty("Resolved", "2eb886"),
    alerts.pagerduty("Acknowledged", "daa038"),
    alerts.cloudwatch("OK", ":white_check_mark:"),
    alerts.alertmanager("one firing, detailed", workload="billing"),
    alerts.alertmanager("one firing, detailed", namespace="staging"),
    {"text": "[FIRING:1] KubeHpaMaxedOut cluster=elsewhere namespace=shop horizontalpodautoscaler=checkout"},
    {"text": "[FIRING:1] CertificateExpiresSoon (www.example.com warning)"},
    {"text": "[FIRING:1] CertificateExpiresSoon\nThe certificate for checkout expires in 7 days"},
    {"text": "Ana resolved #881: [FIRING:1] KubeHpaMaxedOut HPA shop/checkout"},
    {"attachments": [{"color": "danger", "text": "Deploy checkout to production failed"}]},
    alerts.alertmanager("two firing, plain"),
    {"text": "Deployed checkout v2.4.1 to shop"},
    {"attachments": [{"color": "danger", "text": "Build 412 of checkout failed"}]},
    {"text": "Reminder: checkout and cart have their alert review today"},
    {"text": "checkout is firing again, anyone?", "bot_id": None, "subtype": None, "user": ASKER},
    firing(bot_id=None, subtype=None, user=ASKER),
    firing(bot_id="B0BOT", subtype=None, user="U0BOT"),
    firing(subtype="message_changed"),
    firing(thread_ts="1700000000.000001"),
    firing(channel="C0OTHER"),
    firing(channel="C0TEAM"),
]
ANSWERED = [
    (alerts.alertmanager("one firing, plain"), CHECKOUT),
    (firing(), CHECKOUT),
    (alerts.alertmanager("node, detailed"), NODE),
    (alerts.alertmanager("node, plain"), NODE),
    (alerts.grafana(), CHECKOUT),
    (alerts.datadog(), CHECKOUT),
    (alerts.pagerduty(), CHECKOUT),
    (alerts.cloudwatch(), "workers"),
]


def test_alerts_get_one_answer_and_all_else_gets_none(shop, slack, clock):
    def replies_to(*messages):
        seen, posted = len(slack.messages), [slack.overhear(**each) for each in messages]
        wait_for(lambda: not shop.bot.is_busy() and not shop.bot.is_busy())
        assert {each.thread_ts for each in slack.messages[seen:]} <= {each.ts for each in posted}
        return [each.text for each in slack.messages[seen:]]

    assert [(at, texts) for at, each in enumerate(SILENCE) if (texts := replies_to(each))] == []
    missed = []
    for at, (message, words) in enumerate(ANSWERED):
        clock.advance(minutes=31)
        missed += [at] * ([words in each for each in replies_to(message)] != [True])
    assert missed == []

    clock.advance(minutes=31)
    assert [len(replies_to(firing())) for _ in range(2)] == [1, 0]
    clock.advance(minutes=31)
    seen = len(slack.messages)
    replies_to(*(alerts.alertmanager("one firing, detailed", workload=f"app-{n}") for n in range(6)), firing())
    summary = slack.message_with("These alerts")
    wait_for(lambda: clock.advance(seconds=2) or "4 targets" in summary.text)
    assert len(slack.messages) == seen + 4
