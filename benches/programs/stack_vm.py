# category: control
"""A stack machine: an assembler with labels, and a `match` over an enum of opcodes."""

from dataclasses import dataclass
from enum import Enum, auto


class Op(Enum):
    LOAD = auto()
    PUSH = auto()
    STORE = auto()
    ADD = auto()
    SUB = auto()
    MOD = auto()
    LESS = auto()
    JUMP = auto()
    JUMP_IF_ZERO = auto()
    CALL = auto()
    RETURN = auto()
    PRINT = auto()
    HALT = auto()


@dataclass(frozen=True)
class Instruction:
    op: Op
    argument: int = 0


@dataclass
class Frame:
    return_to: int
    variables: list[int]


SOURCE = """
    push 1; store 0
outer:
    load 0; push 900; less; jump_if_zero done
    load 1; load 0; push 5040; call gcd; add; store 1
    load 0; push 1; add; store 0; jump outer
done:
    load 1; print; push 17; call fib; print; halt
gcd:
    store 1; store 0
again:
    load 1; jump_if_zero found
    load 0; load 1; mod; load 1; store 0; store 1; jump again
found:
    load 0; return
fib:
    store 0; load 0; push 2; less; jump_if_zero recurse
    load 0; return
recurse:
    load 0; push 1; sub; call fib; load 0; push 2; sub; call fib; add; return
"""


def assemble(source: str) -> list[Instruction]:
    labels: dict[str, int] = {}
    statements: list[list[str]] = []
    for line in source.strip().splitlines():
        if line.endswith(":"):
            labels[line[:-1]] = len(statements)
        else:
            statements.extend(part.split() for part in line.split(";"))
    program = []
    for words in statements:
        match words:
            case [name]:
                program.append(Instruction(Op[name.upper()]))
            case [name, operand]:
                value = int(operand) if operand.isdigit() else labels[operand]
                program.append(Instruction(Op[name.upper()], value))
            case _:
                raise SyntaxError(" ".join(words))
    return program


class Machine:
    def __init__(self, program: list[Instruction]) -> None:
        self.program = program
        self.stack: list[int] = []
        self.frames = [Frame(-1, [0] * 4)]
        self.output: list[int] = []
        self.steps = 0

    def push(self, value: int) -> None:
        self.stack.append(value)

    def pop(self) -> int:
        if not self.stack:
            raise RuntimeError("stack underflow")
        return self.stack.pop()

    def execute(self) -> None:
        counter = 0
        while True:
            instruction = self.program[counter]
            counter += 1
            self.steps += 1
            match instruction.op:
                case Op.LOAD:
                    self.push(self.frames[-1].variables[instruction.argument])
                case Op.PUSH:
                    self.push(instruction.argument)
                case Op.STORE:
                    self.frames[-1].variables[instruction.argument] = self.pop()
                case Op.ADD:
                    self.push(self.pop() + self.pop())
                case Op.SUB:
                    right, left = self.pop(), self.pop()
                    self.push(left - right)
                case Op.MOD:
                    right, left = self.pop(), self.pop()
                    self.push(left % right)
                case Op.LESS:
                    right, left = self.pop(), self.pop()
                    self.push(int(left < right))
                case Op.JUMP:
                    counter = instruction.argument
                case Op.JUMP_IF_ZERO:
                    if self.pop() == 0:
                        counter = instruction.argument
                case Op.CALL:
                    self.frames.append(Frame(counter, [0] * 4))
                    counter = instruction.argument
                case Op.RETURN:
                    counter = self.frames.pop().return_to
                case Op.PRINT:
                    self.output.append(self.pop())
                case Op.HALT:
                    return


def run() -> list[tuple[list[int], int]]:
    program = assemble(SOURCE)
    results = []
    for _ in range(3):
        machine = Machine(program)
        machine.execute()
        results.append((machine.output, machine.steps))
    return results
