from tools.harness import run


def test_demo_stops_and_leaves_a_picture(tmp_path):
    done = run("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "The live page is at http://127.0.0.1:" in done.stdout
    assert "stop (precise)" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["sasstream-demo.png"]
