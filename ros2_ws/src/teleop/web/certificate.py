"""The self-signed certificate that WebXR's HTTPS needs: made on first use, then kept so that browsers warn once."""

import socket
import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import psutil
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from teleop.errors import TeleopError
from teleop.paths import state_dir

LIFETIME = timedelta(days=800)  # Safari refuses more than 825
NAME = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "teleop headset page")])


def network_addresses() -> list[str]:
    """This computer's IPv4 addresses that another device could reach."""
    up = {name for name, interface in psutil.net_if_stats().items() if interface.isup}
    found = (address for name, addresses in psutil.net_if_addrs().items() if name in up for address in addresses)
    return [a.address for a in found if a.family == socket.AF_INET and not ip_address(a.address).is_loopback]


def server_context() -> tuple[ssl.SSLContext, str]:
    """The TLS context, and the certificate's SHA-256 fingerprint."""
    path = state_dir() / "headset.pem"
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        if not path.exists() or _ours_and_expired(_read(path)):
            _write_new(path)
        context.load_cert_chain(path)
        return context, _read(path).fingerprint(hashes.SHA256()).hex()
    except (ValueError, ssl.SSLError) as error:
        raise TeleopError(f"{path} is not a key with its certificate. Delete it, and a new one is made.") from error
    except OSError as error:
        raise TeleopError(f"Cannot keep the headset page's certificate in {path}: {error.strerror}.") from error


def _read(path: Path) -> x509.Certificate:
    return x509.load_pem_x509_certificate(path.read_bytes())


def _ours_and_expired(certificate: x509.Certificate) -> bool:
    return certificate.subject == NAME and certificate.not_valid_after_utc < datetime.now(UTC)


def _write_new(path: Path) -> None:
    key = ec.generate_private_key(ec.SECP256R1())
    addresses = (x509.IPAddress(ip_address(address)) for address in ("127.0.0.1", *network_addresses()))
    start = datetime.now(UTC) - timedelta(days=1)  # a headset's clock may be behind
    certificate = (
        x509.CertificateBuilder(NAME, NAME, key.public_key(), x509.random_serial_number(), start, start + LIFETIME)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost"), *addresses]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:  # readable by this user only
        file.write(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
        file.write(certificate.public_bytes(Encoding.PEM))
    Path(file.name).replace(path)
