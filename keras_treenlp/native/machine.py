"""Turns a module into machine code for a processor, with llvmlite."""

import threading
from collections.abc import Callable
from functools import cache, wraps
from typing import Any, NamedTuple, TypeVar, cast

import llvmlite.binding as llvm

from keras_treenlp.native.assembler import Module

# llvmlite keeps all modules in one context, which two threads may not change at once.
_COMPILING = threading.Lock()
_MAKING = threading.RLock()
_Maker = TypeVar("_Maker", bound=Callable[..., Any])


def made_once(make: _Maker) -> _Maker:
    """Caches for good. With a plain cache, two threads could each make a library, and the one
    that is not kept would be freed while its addresses are in use."""
    cached = cache(make)

    @wraps(make)
    def locked(*arguments: Any) -> Any:
        with _MAKING:
            return cached(*arguments)

    return cast(_Maker, locked)


class Processor(NamedTuple):
    """What code is generated for.

    Attributes:
        triple, name, features: As LLVM spells them.
        lanes: How many floats a vector register holds.
        registers: How many of those there are.
    """

    triple: str
    name: str
    features: str
    lanes: int
    registers: int

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")


@cache
def host() -> Processor:
    features = llvm.get_host_cpu_features()
    triple = llvm.get_process_triple()
    lanes = 16 if features.get("avx512f") else 8 if features.get("avx") else 4
    registers = 16 if triple.startswith("x86_64") and lanes < 16 else 32
    return Processor(triple, llvm.get_host_cpu_name(), features.flatten(), lanes, registers)


def _optimized(module: Module, processor: Processor) -> tuple[llvm.ModuleRef, llvm.TargetMachine]:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(processor.triple)
    machine = target.create_target_machine(processor.name, processor.features, opt=2, jit=True)
    parsed = llvm.parse_assembly(str(module))
    parsed.triple, parsed.data_layout = processor.triple, str(machine.target_data)
    parsed.verify()
    # The code comes vectorized and tiled, so the costly passes would find nothing to do.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_loop_rotate_pass()
    passes.add_simplify_cfg_pass()
    passes.run(parsed, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions()))
    return parsed, machine


def object_code(module: Module, processor: Processor) -> bytes:
    """Compiles for any processor, without loading the result."""
    with _COMPILING:
        parsed, machine = _optimized(module, processor)
        return machine.emit_object(parsed)


class Library:
    """A module's machine code, which stays in memory as long as this object.

    Attributes:
        addresses: Where each function begins, by its name.
    """

    def __init__(self, module: Module, processor: Processor) -> None:
        with _COMPILING:
            self._engine = llvm.create_mcjit_compiler(*_optimized(module, processor))
            self._engine.finalize_object()
            names = [function.name for function in module.functions]
            self.addresses = {name: self._engine.get_function_address(name) for name in names}
