"""Runs student code in a process of its own, and brings back plain values."""

from autograder.sandbox.reply import Fault, Reply
from autograder.sandbox.sandbox import CannotConfine, Sandbox, choose_isolation
from autograder.sandbox.session import Session
from autograder.sandbox.settings import Isolation, Limits
from autograder.sandbox.worker.values import Absent, Opaque, pack, unpack

__all__ = [
    "Absent",
    "CannotConfine",
    "Fault",
    "Isolation",
    "Limits",
    "Opaque",
    "Reply",
    "Sandbox",
    "Session",
    "choose_isolation",
    "pack",
    "unpack",
]
