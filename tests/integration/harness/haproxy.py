"""A private HAProxy that runs one of the packaged configs on loopback."""

import os
import re
import shutil
import socket
import subprocess

from harness import tree

PROGRAM = shutil.which("haproxy", path=f"{os.environ.get('PATH', '')}:/usr/sbin")


class Haproxy:
    """`changes` maps texts in the config to what takes their place. It listens on `address`."""

    def __init__(self, name, directory, changes):
        text = (tree.SOURCE / "packaging/haproxy" / name).read_text()
        for old, new in changes.items():
            assert old in text, f"{name} has no {old}"
            text = text.replace(old, str(new))
        if os.geteuid() != 0:
            text = re.sub(r"(?m)^ +(user|group) .*\n", "", text)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address = listener.getsockname()
            text = re.sub(r"(?m)^( +bind) \S+", rf"\1 fd@{listener.fileno()}", text)
            for target in re.findall(r"(?m)^ +server \S+ (\S+)", text):
                assert target.startswith("127.0.0.1:"), target
            config = directory / f"{self.address[1]}-{name}"
            config.write_text(text)
            self.log_path = config.with_suffix(".log")
            options = ["-f", config, "-n", "200", "-dW"]  # -dW makes a warning an error
            tree.run(PROGRAM, "-c", *options, pass_fds=[listener.fileno()])
            with self.log_path.open("wb") as log:
                self.process = subprocess.Popen(
                    [PROGRAM, "-db", *options],
                    pass_fds=[listener.fileno()],
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )

    def log(self):
        return self.log_path.read_text()

    def finish(self):
        was_running = self.process.poll() is None
        self.process.kill()
        self.process.wait()
        assert was_running, self.log()


def make_certificate(directory, name, subject, authority=None):
    """Writes NAME.crt, NAME.key and both as NAME.pem. With no `authority` it is one itself."""
    key, certificate = directory / f"{name}.key", directory / f"{name}.crt"
    command = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    command += ["-noenc", "-subj", f"/CN={subject}", "-keyout", key, "-out", certificate]
    if authority:
        command += ["-CA", directory / f"{authority}.crt", "-CAkey", directory / f"{authority}.key"]
        command += ["-addext", "basicConstraints=CA:FALSE"]
    tree.run(*command)
    (directory / f"{name}.pem").write_text(certificate.read_text() + key.read_text())
