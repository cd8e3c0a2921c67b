"""The system-wide service in a folder of its own, and real accounts to call it from."""

import os
import pwd
import secrets
import subprocess

from support.rankwise import PATIENCE, Rankwise, eventually


class Accounts:
    """Users and groups of this machine, until `remove`."""

    def __init__(self):
        self.suffix = secrets.token_hex(3)
        self.undo = []

    def add_group(self, name):
        name = f"rw-{name}-{self.suffix}"
        subprocess.run(["/usr/sbin/groupadd", name], check=True)
        self.undo.append(["/usr/sbin/groupdel", name])
        return name

    def add_user(self, name, home, *options):
        name = f"rw-{name}-{self.suffix}"
        command = ["/usr/sbin/useradd", "--no-log-init", "--user-group", "--no-create-home"]
        subprocess.run([*command, "--home-dir", home, *options, name], check=True)
        self.undo.append(["/usr/sbin/userdel", "--force", name])
        user = pwd.getpwnam(name)
        home.mkdir(0o700)
        os.chown(home, user.pw_uid, user.pw_gid)
        return user

    def remove(self):
        for command in reversed(self.undo):
            subprocess.run(command, check=True, capture_output=True)


class Service:
    """Both daemons, as the units start them."""

    def __init__(self, folder, programs, options, **popen):
        self.folder, self.programs, self.options, self.popen = folder, programs, options, popen
        self.home = folder / "state"
        self.env = {"PATH": "/usr/bin:/bin", "RANKWISE_SERVICE": str(folder / "run")}
        self.root = self.cli_of(pwd.getpwuid(0), folder)
        self.daemons = []

    def cli_of(self, user, folder):
        ids = dict(user=user.pw_uid, group=user.pw_gid, extra_groups=[])
        cli = Rankwise(None, folder, self.programs / "rankwise", **ids)
        cli.env = {**self.env, "HOME": str(folder)}
        cli.name, cli.uid = user.pw_name, user.pw_uid
        return cli

    def start(self):
        env = {**self.env, "RANKWISE_HOME": str(self.home)}
        with open(self.folder / "daemons.log", "a") as log:
            for name, options in [("coordinator", self.options), ("agent", [])]:
                command = [self.programs / f"rankwise-{name}", "--system", *options]
                self.daemons.append(subprocess.Popen(command, env=env, stderr=log, **self.popen))
                eventually((self.folder / "run/admin.sock").exists, "the socket")
        eventually(lambda: " online " in self.root("nodes", status=None).stdout, "the agent")

    def stop(self):
        while self.daemons:
            daemon = self.daemons.pop()
            daemon.terminate()
            assert daemon.wait(PATIENCE) == 0
        assert " bug: " not in (text := (self.folder / "daemons.log").read_text()), text
