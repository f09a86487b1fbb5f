"""The MCP server, as a real process under the SDK's own client."""

import json
import os
import re
from contextlib import asynccontextmanager

import pytest
from github_server import git
from mcp import Client, StdioServerParameters
from test_cli import COMMAND, TWICE

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        if not (answer := result.structured_content):
            return result.content[0].text
        return await self("wait") if answer.get("status") == "running" else answer

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error
        return result.content[0].text


@asynccontextmanager
async def connect(folder, **settings):
    (folder / "twice.onnxtxt").write_text(TWICE)
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp", "--into", "ops"], cwd=folder, env=dict(os.environ)
    )
    async with Client(server, **settings) as client:
        yield Agent(client)


async def test_it_offers_tools_and_skills_and_explains_bad_calls(tmp_path):
    async with connect(tmp_path, mode="legacy") as agent:
        tools = {tool.name: tool for tool in (await agent.client.list_tools()).tools}
        assert {"triage", "enable", "status", "draft", "build", "verify"} <= set(tools)
        assert tools["edit_file"].input_schema["required"] == ["path", "old", "new"]
        assert "add-cpu-op" in [prompt.name for prompt in (await agent.client.list_prompts()).prompts]
        assert "translator" in (await agent.client.get_prompt("add-fe-op")).messages[0].content.text
        assert "ONNX" in await agent("read_skill_page", page="add-fe-op/onnx.md")

        assert "There is no run" in await agent.error("wait")
        assert (await agent("triage", issue="Support aten::vdot"))["ops"] == ["aten::vdot"]
        (tmp_path / "error.log").write_text("No conversion rule found for operations: aten::vdot")
        assert (await agent("analyze", model=str(tmp_path / "error.log")))["report"]["missing_ops"] == ["aten::vdot"]
        assert not (await agent("status", op="det"))["parts"]["frontend"]
        assert "Did you mean Relu" in await agent.error("enable", ops=["Rellu"])
        assert "No stage is open" in await agent.error("build")
        assert "no ops to verify" in await agent.error("verify")
        assert (await agent("enable", ops=["Relu"]))["report"]["ops"][0]["state"] == "already_supported"
    assert not (tmp_path / "ops").exists()


async def test_an_outside_agent_writes_a_stage_and_only_what_passes_is_committed(tmp_path):
    async with connect(tmp_path) as agent:
        request = {"ops": ["twice.onnxtxt"], "stages": "frontend", "write": True}
        assert (await agent("enable", **request))["status"] == "your_turn"
        assert "under way" in await agent.error("verify")
        assert (await agent("cancel"))["status"] == "cancelled"

        turn = await agent("enable", **request)
        assert (turn["op"], turn["stage"]) == ("com.example.Twice", "frontend") and "Skill: add-fe-op" in turn["brief"]
        path = re.search(r"You may write, in (\S+):", turn["brief"])[1] + "translator.cpp"
        assert "not yours to write" in await agent.error("write_file", path="support/op.hpp", content="")
        assert "not a plain path" in await agent.error("read_file", path="../request.json")

        await agent("write_file", path=path, content="not C++")
        assert "The build failed" in await agent("build")
        await agent("draft")
        right = await agent("read_file", path=path)
        wrong = right.replace("Add", "Multiply").replace("add.hpp", "multiply.hpp")
        await agent("write_file", path=path, content=wrong)
        assert await agent("build") == "It builds."
        assert (await agent("finish", outcome="done", summary="All tests pass."))["status"] == "rejected"
        assert not (tmp_path / "ops").exists()

        await agent("write_file", path=path, content=f"// Written outside.\n{right}")
        report = (await agent("finish", outcome="done", summary="It adds."))["report"]
        (op,) = report["ops"]
        assert (op["state"], op["stages"]["frontend"]["author"]) == ("fully_enabled", "model")
        assert report["usage"]["model_calls"] == 0
        assert (await agent("verify"))["ok"]
    assert "Written outside" in git(tmp_path / "ops", "show", f"HEAD:{path}")
    assert json.loads((tmp_path / "ops/manifest.json").read_text())["ops"][op["op"]]["origin"]["model"] == "MCP client"


@pytest.mark.slow
async def test_edits_outlive_the_server_and_giving_up_writes_nothing(tmp_path):
    path, request = "ops/com_example_twice/translator.cpp", {"ops": ["twice.onnxtxt"], "write": True}
    async with connect(tmp_path) as agent:
        await agent("enable", **request)
        await agent("write_file", path=path, content="// half done")
    async with connect(tmp_path) as agent:
        await agent("enable", **request)
        assert await agent("read_file", path=path) == "// half done"
        ending = await agent("finish", outcome="impossible", summary="I give up.")
        assert not ending["ok"] and ending["report"]["ops"][0]["state"] == "failed"
    assert not (tmp_path / "ops").exists()


@pytest.mark.slow
async def test_an_outside_agent_takes_every_stage_in_turn(tmp_path):
    async with connect(tmp_path) as agent:
        turn, stages = await agent("enable", ops=["SwiGLU"], stages="all", write=True), []
        while turn["status"] == "your_turn":
            stages.append(turn["stage"])
            await agent("draft")
            turn = await agent("finish", outcome="done", summary="The draft is right.")
    op = turn["report"]["ops"][0]
    assert op["state"] == "fully_enabled" and {"core", "frontend", "cpu", "fusion"} <= set(stages)
    assert {op["stages"][stage]["author"] for stage in stages} == {"model"}
