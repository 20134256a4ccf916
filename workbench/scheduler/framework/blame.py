"""Runs a user's function so that a fault in it says where it happened."""

from collections.abc import Callable, Generator
from contextvars import ContextVar
from typing import Any, TypeAlias

from workbench.model.pod import Pod
from workbench.scheduler.cache.columns import GUARD

Check: TypeAlias = Callable[[Any, tuple[Any, ...]], Any]
"""Takes a function's answer and arguments. It gives the answer in the form that we need, or raises."""

POINT: ContextVar[str] = ContextVar("point", default="")
"""Where a user's code is running."""

_TAKING_TIME = ("PreBind", "Bind", "sync")
_YIELDING_ITEMS = ("Events", "its hints", "a wake-up", "a flush")


class PluginError(RuntimeError):
    """A user's plugin, rule or controller raised an exception, or gave an answer of the wrong form."""


def anything(answer: Any, arguments: tuple[Any, ...]) -> Any:
    return answer


def guarded(function: Callable[..., Any], who: str, point: str, check: Check = anything) -> Callable[..., Any]:
    """``function``, but any fault becomes a `PluginError` that names ``who``, the ``point`` and the pod."""

    def blame(error: Exception, arguments: tuple[Any, ...]) -> PluginError:
        holders = (getattr(argument, "queued", argument) for argument in arguments)
        pods = (each for holder in holders if isinstance(each := getattr(holder, "pod", holder), Pod))
        pod = next((f" for pod {each.key}" for each in pods), "")
        return PluginError(f"{who} failed in {point}{pod}: {type(error).__name__}: {error}")

    def slowly(steps: Generator[Any, None, Any], arguments: tuple[Any, ...]) -> Generator[int, None, Any]:
        try:
            while isinstance(step := next(steps), int) and _comes_from_the_handle(steps):
                yield step
            raise TypeError("write `yield from handle.sleep(...)`, and not `yield`")
        except StopIteration as stop:
            answer = stop.value
        except Exception as error:
            raise blame(error, arguments) from error
        return checked(lambda: answer, arguments)

    def of_column(reader: Callable[..., Any]) -> Callable[..., Any]:
        return guarded(reader, who, f"a column that it made in {point}")

    def checked(produce: Callable[[], Any], arguments: tuple[Any, ...]) -> Any:
        outer_guard = GUARD.set(of_column)
        outer_point = POINT.set(point)
        try:
            answer = produce()
            if isinstance(answer, Generator) and point in _TAKING_TIME:
                return slowly(answer, arguments)
            if isinstance(answer, Generator) and point not in _YIELDING_ITEMS:
                raise TypeError("only pre_bind, bind and a controller's sync can be generators, and take time")
            return check(answer, arguments)
        except PluginError:
            raise
        except Exception as error:
            raise blame(error, arguments) from error
        finally:
            GUARD.reset(outer_guard)
            POINT.reset(outer_point)

    return lambda *arguments: checked(lambda: function(*arguments), arguments)


def _comes_from_the_handle(steps: Any) -> bool:
    """A bare ``yield 2`` would pass for two nanoseconds."""
    frame = getattr(steps, "gi_frame", None)  # a compiled generator has none, and is our own
    return not frame or bool(steps.gi_yieldfrom) or frame.f_globals.get("__name__", "").startswith("workbench.")
