"""Certificates for the lab's servers."""

import datetime as dt
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

HOSTS = x509.SubjectAlternativeName([x509.DNSName("localhost"), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])


def write_certificate(folder):
    """One that is self-signed, for everything in the lab."""
    key = rsa.generate_private_key(65537, 2048)
    _write(folder / "tls", key, _certificate("lab", key, "lab", key))


def write_chain_without_key_identifiers(folder):
    """An authority like that of an older EKS cluster, and a server's certificate from it."""
    authority, server = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    _write(folder / "ca", authority, _certificate("kubernetes", authority, "kubernetes", authority))
    _write(folder / "server", server, _certificate("kube-apiserver", server, "kubernetes", authority))


def _certificate(subject, key, issuer, issuer_key):
    names = (x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, each)]) for each in (issuer, subject))
    now = dt.datetime.now(dt.UTC)
    return (
        x509.CertificateBuilder(*names, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - dt.timedelta(days=1))
        .not_valid_after(now + dt.timedelta(days=7))
        .add_extension(HOSTS, critical=False)
        .add_extension(x509.BasicConstraints(ca=subject == issuer, path_length=None), critical=True)
        .sign(issuer_key, hashes.SHA256())
    )


def _write(path, key, certificate):
    pem = serialization.Encoding.PEM
    path.with_suffix(".crt").write_bytes(certificate.public_bytes(pem))
    path.with_suffix(".key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    )
