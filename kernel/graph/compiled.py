"""The compiler for the builder's loops. A change to any file of the builder compiles them again."""

from pathlib import Path

from lanelife.kernel.jit import Compiler

jit = Compiler(Path(__file__).parent)
