"""The first process of every job. It starts the program, and takes the whole tree along when it goes.

It goes when the program exits or when the daemon's end of the control socket closes, for whatever reason.
In a sandbox it is process 1, so the kernel does the rest. It is run as a script with `python -I -S` for every job,
hence the bare `_socket`, `_signal` and `_thread`: their wrappers would double its start-up time.
"""

# ruff: noqa: PTH123, PTH208
import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import ctypes
import marshal
import os
import resource
import sys

PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
CONFINED = os.getpid() == 1


def hand_over(control: _socket.socket, addresses: list[tuple[str, int]], folders: list[str]) -> None:
    """The daemon accepts on sockets made in this network, and measures the job through these folders."""
    descriptors = []
    for address in addresses:
        listener = _socket.socket()
        listener.bind(address)
        listener.listen(256)
        descriptors.append(listener.detach())
    descriptors += [os.open(folder, os.O_RDONLY) for folder in folders]
    packed = b"".join(descriptor.to_bytes(4, sys.byteorder) for descriptor in descriptors)
    control.sendmsg([b"!"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)] if packed else [])
    for descriptor in descriptors:
        os.close(descriptor)


def become(argv: list[str], env: dict[str, str], tasks: int) -> None:
    try:
        os.setsid()
        for ignored_by_python in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(ignored_by_python, _signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if CONFINED:
            hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
            tasks = tasks if hard == resource.RLIM_INFINITY else min(tasks, hard)
            resource.setrlimit(resource.RLIMIT_NPROC, (tasks, tasks))
        os.execvpe(argv[0], argv, env)
    except FileNotFoundError:
        remedy = "Install it on Towline's PATH" + (", or list its folder in sandbox.read." if CONFINED else ".")
        os.write(2, os.fsencode(f"{argv[0]}: program (or its interpreter) not found. {remedy}\n"))
        os._exit(127)
    except (OSError, ValueError) as error:
        os.write(2, os.fsencode(f"{argv[0]}: cannot be run: {getattr(error, 'strerror', error)}\n"))
    finally:
        os._exit(126)


def copy(source: _socket.socket, sink: _socket.socket) -> None:
    try:
        while data := source.recv(1 << 16):
            sink.sendall(data)
        sink.shutdown(_socket.SHUT_WR)
    except OSError:
        for end in (source, sink):
            try:  # noqa: SIM105 (contextlib is slow to import)
                end.shutdown(_socket.SHUT_RDWR)
            except OSError:
                pass


def relay_inward(descriptor: int, port: int) -> None:
    import socket  # Off the path that the program waits for.

    listener = socket.socket(fileno=descriptor)
    listener.setblocking(True)
    while True:
        outer, inner = listener.accept()[0], socket.socket()
        inner.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if inner.connect_ex(("127.0.0.1", port)) == 0:
            _thread.start_new_thread(copy, (outer, inner))
            _thread.start_new_thread(copy, (inner, outer))
        del outer, inner  # Each closes with its last user.


def children(parent: int) -> list[int]:
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else []):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                if int(stat.read().rpartition(b")")[2].split()[1]) == parent:
                    found.append(int(name))
        except (OSError, IndexError):
            pass  # It has just gone.
    return found


def leave(program: int, exit_code: int) -> None:
    """Unconfined, orphans come to us as the subreaper, so killing our children until none is left ends them all."""
    victims = [] if CONFINED else [-program, *children(os.getpid())]
    spared: set[int] = set()
    while victims:
        for victim in victims:
            try:
                os.kill(victim, _signal.SIGKILL)
                os.waitpid(abs(victim), 0)
            except PermissionError:
                spared.add(victim)
            except OSError:
                pass
        victims = [child for child in children(os.getpid()) if child not in spared]
    os._exit(exit_code)


def leave_with_the_daemon(control: _socket.socket, program: int) -> None:
    try:
        control.recv(1)
    finally:
        leave(program, 128 + _signal.SIGKILL)


def main() -> None:
    control = _socket.socket(fileno=int(sys.argv[1]))
    os.set_inheritable(control.fileno(), False)
    with open(control.fileno(), "rb", closefd=False) as stream:
        order = marshal.load(stream)
    _signal.signal(_signal.SIGINT, _signal.SIG_DFL)  # Process 1 is deaf to signals for which it has no handler.
    if sys.platform == "linux":
        with open("/proc/self/oom_score_adj", "wb") as score:
            score.write(b"1000")  # Short of memory, the kernel should take a job and not the daemon.
        # Not dumpable: the job cannot trace us or take our descriptors.
        option, value = (PR_SET_DUMPABLE, 0) if CONFINED else (PR_SET_CHILD_SUBREAPER, 1)
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)
    hand_over(control, order["listen"], order["folders"])
    if order["inward"]:
        os.set_inheritable(order["inward"][0], False)
    if not (program := os.fork()):
        become(order["argv"], order["env"], order["tasks"])
    os.close(0)
    os.close(1)
    _thread.start_new_thread(leave_with_the_daemon, (control, program))
    if order["inward"]:
        _thread.start_new_thread(relay_inward, order["inward"])
    exit_code = 128 + _signal.SIGKILL
    try:
        while (ended := os.wait())[0] != program:
            pass
        exit_code = os.waitstatus_to_exitcode(ended[1])
    finally:
        leave(program, exit_code if exit_code >= 0 else 128 - exit_code)


if __name__ == "__main__":
    main()
