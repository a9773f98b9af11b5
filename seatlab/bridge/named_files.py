"""Find the files of an own project that an app's code names: modules, templates and data."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# A folder with one of these holds Python itself, or what Seatlab wrote.
_NOT_THE_PROJECTS = {"pyvenv.cfg", "conda-meta", "state.json", ".report-files.json"}
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%[sd]")
_FILE_NAME = re.compile(r"[^\n\0]{1,200}\.\w{1,8}")
_IN_TEMPLATE = re.compile(r"""["']([\w./-]+\.html)["']""")
_TAKES_FOLDER = {"Path", "join", "listdir", "scandir"}
_WRITES = {"to_csv", "to_excel", "savefig", "write_text", "write_bytes", "FileHandler", "basicConfig"}


def files_in(path: Path) -> list[Path]:
    """The file itself, or a folder's files less hidden ones, databases, environments and runs."""
    found = [path] if path.is_file() else []
    for folder, subfolders, names in os.walk(path):
        if Path(folder) != path and _NOT_THE_PROJECTS & {*names, *subfolders}:
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
        found += [Path(folder, name) for name in names if name[0] != "." and ".sqlite3" not in name]
    return sorted(filter(Path.is_file, found), key=Path.as_posix)


def named_by(sources: list[Path], project: Path) -> set[Path]:
    """The files and folders that these sources name, and those that the named ones name in turn."""
    found: set[Path] = set()
    waiting, seen = list(sources), set(sources)
    while waiting:
        for path in set(_named_in(waiting.pop(), project)) - seen:
            seen.add(path)
            found.add(path)
            waiting.append(path)
    return found


def _named_in(source: Path, project: Path) -> Iterator[Path]:
    if source.suffix == ".html":
        for name in _IN_TEMPLATE.findall(source.read_text("utf-8", errors="replace")):
            yield from _matches(name, source.parent, project)
    if source.suffix != ".py":
        return
    try:
        tree = ast.parse(source.read_bytes())
    except (SyntaxError, ValueError):  # then the app does not import it either
        return
    written = {name for node in _written(tree) for name in _texts(node)}
    for name in set(_texts(tree)) - written:
        if _FILE_NAME.fullmatch(name):
            yield from _matches(name, source.parent, project)
    for name in set(_folder_names(tree)) - written:
        yield from filter(_is_own_folder, (source.parent / name, project / name))
    for module in _imported(tree):
        package = files_in(project / module) if _is_own_folder(project / module) else []
        candidates = [*files_in(project / f"{module}.py"), *package]
        yield from (path for path in candidates if path.suffix == ".py" and module != "settings")


def _is_own_folder(path: Path) -> bool:
    return path.is_dir() and not any((path / mark).exists() for mark in _NOT_THE_PROJECTS)


def _matches(name: str, *folders: Path) -> list[Path]:
    pattern = re.sub(r"\*+", "*", _PLACEHOLDER.sub("*", name)).replace("\\", "/")
    found: list[Path] = []
    for folder in folders:
        with suppress(OSError, ValueError, NotImplementedError):  # text that is no path
            found += filter(Path.is_file, [folder / name, *folder.glob(pattern.lstrip("/"))])
    kept = [
        path for path in found if ".sqlite3" not in path.name and not (path.parent / "state.json").exists()
    ]
    return [Path(os.path.normpath(path)) for path in kept]


def _texts(node: ast.AST) -> Iterator[str]:
    """Each string, with * for what an f-string fills in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(str(part.value) if isinstance(part, ast.Constant) else "*" for part in node.values)
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    else:
        for child in ast.iter_child_nodes(node):
            yield from _texts(child)


def _folder_names(tree: ast.AST) -> Iterator[str]:
    """Only where a path is being built, since "data" or "results" is also an ordinary word."""
    for node in ast.walk(tree):
        is_joined = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div)
        if is_joined or (isinstance(node, ast.Call) and _name(node.func) in _TAKES_FOLDER):
            yield from (text for text in _texts(node) if re.fullmatch(r"\w[\w /-]{0,100}", text))


def _written(tree: ast.AST) -> list[ast.AST]:
    """The expressions that name what the app writes, such as its own log."""
    calls: list[ast.AST] = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and _writes(node)]
    variables = {_name(node) for call in calls for node in ast.walk(call)} - {""}
    assignments = [node for node in ast.walk(tree) if isinstance(node, ast.Assign)]
    plain = [
        each
        for each in assignments
        if not isinstance(each.value, ast.Call) or _name(each.value.func) in _TAKES_FOLDER
    ]
    return calls + [each.value for each in plain if variables & set(map(_name, each.targets))]


def _writes(call: ast.Call) -> bool:
    if _name(call.func) == "open":
        return any(re.fullmatch(r"[wax][bt+]*", text) for text in _texts(call))
    return _name(call.func) in _WRITES


def _name(node: ast.AST) -> str:
    return str(getattr(node, "id", None) or getattr(node, "attr", ""))


def _imported(tree: ast.AST) -> set[str]:
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
    return {module.partition(".")[0] for module in modules}
