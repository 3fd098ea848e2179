import pytest

from playbooks.model.secrets import redact_log

KEY_BODY = "MIIEowIBAAKCAQEAhunter2hunter2hunter2"


@pytest.mark.parametrize(
    "traced",
    [
        "+ export DB_PASSWORD=hunter2",
        "+ export 'DB_PASSWORD=correct horse hunter2'",
        "+ DB_PW=hunter2\n+ '[' -z hunter2 ']'\n+ sed -i s/PLACEHOLDER/hunter2/ app.conf",
        "+ GH_PAT=hunter2",
        '+ ECS_ENGINE_AUTH_DATA={"registry": {"auth": "hunter2"}}',
        '"SecretString": "{\\"user\\":\\"a\\",\\"x\\":\\"hunter2\\"}",',
        '{"pass": "hunter2"}',
        "+ kubeadm join 10.0.0.1:6443 --token hunter2",
        "+ docker login -u ci -p hunter2 registry.example.com",
        "+ redis-cli -h cache -a hunter2 ping",
        "+ curl -u admin:hunter2 https://example.com",
        "+ curl -H 'Authorization: Bearer hunter2' https://example.com",
        "+ curl https://hooks.slack.com/services/T0/B0/hunter2",
        "+ git clone https://ci:hunter2@example.com/app.git",
        "+ aws configure set aws_secret_access_key hunter2",
        "+ echo root:hunter2\n+ chpasswd",
        "+ docker login --password-stdin example.com\n+ echo hunter2",
        "CREATE USER app IDENTIFIED BY 'hunter2';",
        "Set the following 'random' passwords\n\nec2-user:hunter2",
        "  password: hunter2",
        f"-----BEGIN RSA PRIVATE KEY-----\n[  12.1] cloud-init[9]: {KEY_BODY}\n-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_secret_is_removed_wherever_the_script_shows_it(traced):
    assert "hunter2" not in redact_log(traced)


@pytest.mark.parametrize(
    "line",
    [
        "failed to get token: AccessDenied",
        "line 4: API_TOKEN: unbound variable",
        "get_token: command not found",
        "not authorized to perform: secretsmanager:GetSecretValue on arn:aws:secretsmanager:eu-west-1:1:secret:db-1",
        "/opt/Vendor/Agent7/Installer/Packages/Linux/x86/setup: No such file or directory",
        "+ /etc/eks/bootstrap.sh ci --kubelet-extra-args '--node-labels=pool=gpu'",
        "Cloud-init v. 22.2.2 finished at Tue, 17 Mar 2026 09:09:55 +0000. Up 455.32 seconds",
    ],
)
def test_an_error_survives(line):
    assert redact_log(line) == line


def test_a_key_without_its_end_does_not_take_the_rest_of_the_log():
    cleaned = redact_log(f"-----BEGIN PRIVATE KEY-----\n{KEY_BODY}\nFailed to run module scripts-user")
    assert cleaned == "-----BEGIN PRIVATE KEY-----[removed]\nFailed to run module scripts-user"
