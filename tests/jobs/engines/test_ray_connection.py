import ast
import inspect
import pkgutil
import textwrap

from ray._private.node import Node

from jobs.engines.ray_connection import API_SERVER_START


def test_the_private_method_that_we_patch_still_starts_ray_s_api_server():
    method = pkgutil.resolve_name(API_SERVER_START)
    assert "services.start_api_server(" in inspect.getsource(method)
    head = ast.parse(textwrap.dedent(inspect.getsource(Node.start_head_processes)))
    calls = [ast.unparse(node.func) for node in ast.walk(head) if isinstance(node, ast.Call)]
    assert f"self.{method.__name__}" in calls
