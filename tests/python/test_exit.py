import subprocess
import sys

BUSY_DAEMON = """
import threading, time, anabranch, numpy
model = anabranch.load("examples/digits/model")
pixels = numpy.load("examples/digits/pixels.npy")
def work():
    while True:
        model(pixels)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""


def test_python_may_end_while_a_daemon_thread_runs_a_model():
    done = subprocess.run([sys.executable, "-c", BUSY_DAEMON], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
