"""A client that verifies an API server as kubectl does."""

import ssl
from typing import Any

from kubernetes.client import ApiClient
from urllib3.util import create_urllib3_context

from bot.errors import Unreachable
from playbooks.model.secrets import redact

_LOADED_HERE = ("ca_certs", "ca_cert_data", "cert_file", "key_file")


def client_for(configuration: Any) -> Any:
    client = ApiClient(configuration)
    try:
        context = _context(configuration)
    except OSError as error:
        reason = f"The certificates for {redact(configuration.host)} can't be loaded: {error.strerror or error}."
        raise Unreachable(reason) from None
    # urllib3 would load the files again for each connection, into a context that other threads are using.
    client.rest_client.pool_manager.connection_pool_kw |= {"ssl_context": context, **dict.fromkeys(_LOADED_HERE)}
    return client


def _context(configuration: Any) -> ssl.SSLContext:
    context = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if configuration.verify_ssl else ssl.CERT_NONE)
    # Python 3.13 turns on strict checks, which refuse the authority of older EKS clusters for lacking key identifiers.
    context.verify_flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    if configuration.ssl_ca_cert or configuration.ca_cert_data:
        context.load_verify_locations(configuration.ssl_ca_cert, cadata=configuration.ca_cert_data)
    else:
        context.load_default_certs()
    if configuration.cert_file:
        context.load_cert_chain(configuration.cert_file, configuration.key_file)
    return context
