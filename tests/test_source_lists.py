"""A line added to a list in someone else's file."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from opwright.tools.drafts.table import NoDraft
from opwright.tools.targets.checkout import lists
from opwright.tools.targets.checkout.tree import Tree

ENTRY = r"^ *OP\((?P<key>\w+)\)"


def tree_of(files):
    return Tree(Path(__file__, "nowhere"), files)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.text("abc", min_size=1, max_size=3), min_size=2, unique=True), st.booleans())
def test_a_sorted_list_stays_sorted_and_nothing_else_changes(names, last_newline):
    new, *old = names
    lines = [line for name in sorted(old) for line in ("// OP(b)", f"  OP({name})")]
    text = lists.inserted(tree_of({"a.hpp": "\n".join(lines) + "\n" * last_newline}), "a.hpp", ENTRY, new, f"OP({new})")
    after = text["a.hpp"].splitlines()
    assert [line for line in after if line != f"  OP({new})"] == lines
    assert [line for line in after if "//" not in line] == [f"  OP({name})" for name in sorted(names)]


def test_an_entry_never_lands_in_one_platform_s_block():
    tree = tree_of({"a.cpp": "OP(a)\n#if X64\nOP(b)\n#endif\nOP(d)\n"})
    assert lists.inserted(tree, "a.cpp", ENTRY, "c", "OP(c)")["a.cpp"].startswith("OP(a)\nOP(c)\n#if")


def test_a_file_without_the_list_is_no_draft():
    with pytest.raises(NoDraft, match="no list"):
        lists.inserted(tree_of({"a.cpp": "/*\nOP(a)\n*/\n"}), "a.cpp", ENTRY, "c", "OP(c)")


def test_a_source_is_listed_only_where_its_neighbours_are():
    files = dict.fromkeys([f"{folder}/op/{name}.cpp" for folder in ("listed", "globbed") for name in "abcd"], "")
    files["listed/CMakeLists.txt"] = "add_library(x\n  op/a.cpp\n  # op/b.cpp\n  op/c.cpp\n  op/d.cpp\n)\n"
    files["globbed/CMakeLists.txt"] = "file(GLOB all op/*.cpp)\nlist(REMOVE_ITEM all\n  op/a.cpp\n)\n"
    tree, new = tree_of(files), ["listed/op/b.cpp", "globbed/op/b.cpp"]
    assert list(lists.unlisted(tree, new)) == [("listed/op/b.cpp", "listed/CMakeLists.txt")]
    assert not list(lists.unlisted(tree.with_edits(lists.listed(tree, new[0])), new))
