"""The incident, played through or left to the newcomer."""

from tests.lab.bot_process import APPROVER, ASKER
from tests.lab.incidents import settle
from tests.lab.processes import wait_for

GUIDE = """
  /scalewhy checkout   ask the bot; /scalewhy help lists the rest
  1, 2, ...            press the button with that number (Approve and Reject as the approver)
  3 as asker           press it as someone who may not approve
  scale 2              scale the Deployment by hand, and see what the HPA does
  quit"""


def play(channel, plane, deployment):
    print("\n> scale 2")
    scale_by_hand(plane, deployment, 2)
    print("\n> /scalewhy checkout")
    channel.type("checkout")
    channel.press(channel.number_of("fix:hpa.remove-metric"), ASKER)
    channel.press(channel.number_of("approve"), ASKER)
    channel.press(channel.number_of("approve"), APPROVER)
    count = plane.replicas(deployment)
    print(f"The Deployment now has {count} replicas.")
    if count != 2 or "verified" not in channel.slack.messages[-1].text:
        raise SystemExit("The story did not end as it should.")


def interact(channel, plane, deployment):
    print(GUIDE)
    while True:
        try:
            typed = input("\n> ").strip()
        except EOFError:
            return
        match typed.split():
            case ["quit" | "exit" | "q"]:
                return
            case ["/scalewhy", *_]:
                channel.type(typed.removeprefix("/scalewhy").strip())
            case ["scale", count] if count.isdecimal() and int(count) <= 20:
                scale_by_hand(plane, deployment, int(count))
            case [number, *who] if number.isdecimal() and 1 <= int(number) <= len(channel.buttons):
                is_decision = not channel.buttons[int(number) - 1][1]["action_id"].startswith("fix:")
                channel.press(int(number), APPROVER if is_decision and "asker" not in who else ASKER)
            case _:
                print(GUIDE)


def scale_by_hand(plane, deployment, count):
    plane.patch(deployment, {"spec": {"replicas": count}}, "scale")
    try:
        wait_for(lambda: plane.replicas(deployment) != count, 6)
        print(f"Scaled to {count} by hand, and the HPA has already changed it to {plane.replicas(deployment)}.")
    except TimeoutError:
        print(f"Scaled to {count} by hand, and so far the HPA has left it there.")
    settle(plane, deployment)
