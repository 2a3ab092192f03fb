"""Stands in for subprocess.Popen in kills.py. Loading libtorch takes longer than these commands, so each is a fork."""

import multiprocessing
import sys

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["detr_cpp.__main__", "torch", __name__])


class Fork:
    def __init__(self, call, **_):
        self.process = CONTEXT.Process(target=call[0], args=call[1:])
        self.process.start()
        self.kill = self.process.kill

    def poll(self):
        return self.process.exitcode

    def wait(self):
        self.process.join()
        return self.poll()


def run_detr(*arguments):
    from detr_cpp.__main__ import main

    sys.argv = ["detr", *map(str, arguments)]
    sys.exit(main())


def detector():
    import detr_cpp
    import torch

    torch.set_num_threads(1)
    return detr_cpp.Detector("builtin", "cpu")


def save(folder):
    detector().save(folder)


def export_onnx(file):
    detector().export_onnx(file)
