"""The chat with no model: a few plain kinds of request, and an honest answer to the rest."""

import re
from pathlib import Path

from ..tools.errors import RequestError
from ..tools.report import STAGES, OpReport
from .chat_errors import is_an_error, take_error, troubled_model
from .conversation import Conversation
from .formulas import formula_in
from .render import describe_stage, show_op
from .render_analysis import show_analysis
from .requests import STAGE_PHRASE, Request, is_model, is_path, parse, parse_arguments, paths_in, split, stages_in
from .sentences import ARTICLES, GRAMMAR, JOINERS, NOUNS, PROSE

POLITE = r"(?:(?:hi|hello|hey|ok|okay|yes|now|and|then|also|next|please|can you|could you|would you)\W+)*"
IS_SUPPORTED = re.compile(
    r"(?:is|are) (.+?) (?:already )?(?:supported|enabled|working)\b|"
    r"(?:does|do|can) (?:openvino|it|you) (?:already )?(?:support|run) (.+)|"
    r"(?:does|do) (.+?) (?:already )?work\b|"
    r"check (?:if |whether )?(.+?)(?: works?\W*)?$",
    re.IGNORECASE,
)
QUESTION = re.compile(
    r"(why|what|how|which|who|when|where is|where are|explain|tell|show|did|was|were|is|are|does|do i|do we|should)\b",
    re.IGNORECASE,
)
ORDER = re.compile(r"\b(enable|add|implement|support|build|rebuild|fix|repair|make|need|needs|want)\b", re.IGNORECASE)
ANALYZE = re.compile(r"(?:analy[sz]e|diagnose)\b\s*(.*)", re.IGNORECASE)
CONVERT = re.compile(r"(?:convert|save|export)\b(.*?)(?:\s(?:to|as|into|-o)\s+(\S.*\.xml)\W*)?$", re.IGNORECASE)
AGAIN = re.compile(r"(enable|build|rebuild|do|try|run)( (it|them|that))?( (anyway|again))?\W*", re.IGNORECASE)
ABOUT_A_RUN = re.compile(r"\b(why|it|that|happen|result|report|fail|pass|skip|block|stage|case|limit|fast|speed)", re.I)
NO_MODEL = (
    'With no model I follow only plain requests, such as "enable Log1p"; "help" lists them. '
    "For free conversation, start opwright with --model."
)


class Rules:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.say = conversation.screen.say

    def respond(self, line: str) -> None:
        chat = self.conversation
        if is_an_error(line) and not ORDER.match(line):
            take_error(chat, line)
            return
        text = re.sub(rf"^{POLITE}", "", line, flags=re.IGNORECASE) if not is_path(line) else line
        text = re.sub(r"^(what|how) about\b", "enable", text, flags=re.IGNORECASE)
        words = split(text) or split(line) or [""]
        first = words[0].lower()
        if first in ("no", "n", "nope", "thanks", "thank") and not ORDER.search(text):
            self.say("All right.")
        elif first in ("yes", "y") and len(words) == 1:
            self.say("There is no open question. Name an op to enable.")
        elif first == "verify":
            chat.verify(full=bool(re.search(r"\bfull", text)))
        elif first == "resume":
            chat.resume()
        elif first == "status":
            named = [word for word in words[1:] if word.lower() not in {*ARTICLES, *NOUNS, "of", "for", "and", ","}]
            chat.status([chat.names.for_status(word) for word in named])
        elif formula_in(STAGE_PHRASE.sub(" ", text).strip()) is not None:
            chat.enable(parse(text, chat.names))
        elif asked := ANALYZE.match(text):
            self._analyze(asked[1])
        elif asked := CONVERT.match(text):
            output = Path(asked[2].strip("\"'`")) if asked[2] else None
            chat.convert(self._model_in(asked[1]), output, fuse=bool(re.search(r"\bwith (the )?fus", text)))
        elif asked := IS_SUPPORTED.match(text):
            self._is_supported(next(filter(None, asked.groups())))
        elif (model := troubled_model(text)) and not ORDER.search(text) and not QUESTION.match(text):
            chat.analyze(model)
        elif QUESTION.match(text) and (models := [word for word in words if is_model(word, chat.names)]):
            self._recall_model(models[0])
        elif QUESTION.match(text):
            self._recall(words)
        elif chat.last and AGAIN.fullmatch(" ".join(STAGE_PHRASE.sub(" ", text).split())):
            chat.enable(chat.last._replace(stages=STAGES if "anyway" in text.lower() else stages_in(text)))
        elif self._is_order(text):
            chat.enable(parse(text, chat.names))
        else:
            self.say(NO_MODEL)

    def _is_order(self, text: str) -> bool:
        words = split(STAGE_PHRASE.sub(" ", text))
        if ORDER.search(text) or any(map(is_path, words)):
            return True
        # With no verb, only a list of ops is an order: "Gelu is slow" is not.
        names = self.conversation.names
        listed = [
            word
            for word in words
            if word.lower() not in {*ARTICLES, *NOUNS, *JOINERS, "do", "try", "run", "too", "in", "openvino"}
        ]
        if len(listed) == 1 and listed[0].lower() not in PROSE:
            return bool(names.similar(listed[0], cutoff=0.75) or names.find(listed[0]))
        ops = [word for word in listed if names.find(word)]
        return bool(ops) and not any(word.lower() in PROSE for word in listed) and 2 * len(ops) >= len(listed)

    def _is_supported(self, subject: str) -> None:
        chat = self.conversation
        request = chat.last if chat.last and subject.lower() in ("it", "they") else parse(f"op {subject}", chat.names)
        if request.model:
            chat.analyze(request.model, request.inputs)
        latest = chat.latest
        for spec in request.specs:
            if spec.op in latest:
                show_op(chat.screen, latest[spec.op])
        if unknown := tuple(spec for spec in request.specs if spec.op not in latest):
            chat.check(Request(unknown))

    def _analyze(self, subject: str) -> None:
        chat, words = self.conversation, split(subject)
        if len(words) == 1 and words[0].lower() not in ("it", "that"):  # also a log, or an id with no slash
            chat.analyze(Path(words[0]))
            return
        request = parse(f"enable {subject}", chat.names) if len(words) > 1 else chat.last
        if not request or not request.model:
            raise RequestError('Name a model, as in "analyze model.onnx".')
        chat.analyze(request.model, request.inputs)

    def _model_in(self, subject: str) -> Request:
        """The one that is named, or else the last."""
        chat, files = self.conversation, paths_in(subject)
        return parse_arguments(files, chat.names) if files else chat.last or Request(())

    def _recall_model(self, model: str) -> None:
        chat = self.conversation
        if found := [report for report in chat.analyses if report.model == str(Path(model))]:
            show_analysis(chat.screen, found[-1])
        else:
            self.say(f'A question runs nothing. To find out, say "analyze {model}".')

    def _recall(self, words: list[str]) -> None:
        """Answer from the reports. A question never runs anything."""
        chat = self.conversation
        asked = {word.lower() for word in words}
        names = chat.names
        named = [op for word in words if word not in GRAMMAR for op in names.find(word)]
        ops = [chat.latest[op] for op in named if op in chat.latest]
        if not ops and (not chat.reports or any(op in words for op in named)):
            self.say(f"I have no report to answer that from. {NO_MODEL}")
            return
        stages = [stage for stage in STAGES if stage in asked]
        if not (ops or stages or ABOUT_A_RUN.search(" ".join(words))):
            self.say(NO_MODEL)
            return
        for op in ops or chat.reports[-1].ops:
            for stage in stages:
                self.say(f"{op.op}, {stage} stage: {describe_stage(op.stages[stage])}")
            if not stages:
                self._recall_all(op)

    def _recall_all(self, op: OpReport) -> None:
        self.say("With no model I can only repeat the report:", "dim")
        show_op(self.conversation.screen, op, every_stage=True)
