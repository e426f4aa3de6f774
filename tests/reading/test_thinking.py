import pytest

from medstress.reading.thinking import split_reasoning


@pytest.mark.parametrize(
    ("text", "reasoning", "visible"),
    [
        (" Plain, K < 3 [low]. ", "", "Plain, K < 3 [low]."),
        ("<think>a</think>b", "a", "b"),
        ("<THINKING>\na\n</THINKING>\n\nb", "a", "b"),
        ("a</think>b", "a", "b"),
        ("<think>a", "a", ""),
        ("b<think>a", "a", "b"),
        ("<think>a</think>b<think>c</think>d", "a\nc", "b\nd"),
        ("<think>a<reflection>b</reflection>c</think>d", "a\nb\nc", "d"),
        ("<unused94>thought\na<unused95>b", "a", "b"),
        ("[THINK]a[/THINK]b", "a", "b"),
        (
            "<|channel|>analysis<|message|>a<|end|><|start|>assistant<|channel|>final<|message|>b",
            "a",
            "b",
        ),
    ],
)
def test_reasoning_is_kept_apart(text, reasoning, visible):
    assert split_reasoning(text) == (reasoning, visible)
