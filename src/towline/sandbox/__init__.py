"""Confined processes, and the gateway that keeps the model key away from them.

sandbox = Sandbox(settings.sandbox, hidden=[home, checkout])
done = await sandbox.run(Job(["pytest", "-q"], workspace=clone, cache=cache), timeout=600)
"""

from towline.sandbox.gateway import Gateway
from towline.sandbox.job import HOME, PIP_FOLDER, WORKSPACE, Completed, Ending, Job, Mount
from towline.sandbox.process import Process
from towline.sandbox.runner import Sandbox
from towline.sandbox.upstream import UpstreamFailure
from towline.sandbox.usage import Price, Usage

__all__ = [
    "HOME",
    "PIP_FOLDER",
    "WORKSPACE",
    "Completed",
    "Ending",
    "Gateway",
    "Job",
    "Mount",
    "Price",
    "Process",
    "Sandbox",
    "UpstreamFailure",
    "Usage",
]
