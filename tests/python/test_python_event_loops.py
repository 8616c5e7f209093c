"""Streams under select and asyncio."""

import os
import threading
from typing import TYPE_CHECKING

from support.inside import raises
from support.models import sleepy, sleepy_model

if TYPE_CHECKING:  # these are for the functions that @python runs
    import numpy as np

    import libaccel


def test_the_descriptor_is_readable_just_while_a_receive_would_not_wait(tmp_path, python):
    path = sleepy_model(tmp_path)

    @python(sleepy([0], 2), live=True)
    def _():
        import select

        def is_readable(timeout=0):
            return bool(select.select([stream], [], [], timeout)[0])

        with libaccel.load(path) as model:
            before = len(os.listdir("/proc/self/fd"))
            with model.stream() as stream:
                assert not is_readable() and not os.get_inheritable(stream.fileno())
                for _ in range(3):
                    stream.submit(np.ones((2, 2, 3), "float32"))
                for tag in range(3):
                    assert is_readable(None) and is_readable()
                    assert stream.receive(timeout=0).tag == tag
                assert not is_readable()
                stream.finish()
                assert is_readable()
            assert len(os.listdir("/proc/self/fd")) == before
            with raises(libaccel.ClosedError):
                stream.fileno()


def test_tasks_share_a_stream_without_blocking_their_loop(tmp_path, python):
    path = sleepy_model(tmp_path, reject=13)

    @python(sleepy([300, 300], 2), live=True)
    def _():
        import asyncio

        tags, failed = [], []

        async def camera(stream, numbers):
            for n in numbers:
                await stream.submit_async(np.full((2, 2, 3), n, "float32"), tag=n)

        async def viewer(stream):
            try:
                async for result in stream:
                    assert result.outputs[0].max() == result.tag
                    tags.append(result.tag)
            except libaccel.DeviceError as error:
                failed.append(error.tag)
                await viewer(stream)

        async def main(stream):
            viewers = asyncio.gather(viewer(stream), viewer(stream))
            await asyncio.gather(*(camera(stream, range(n, 90, 3)) for n in range(3)))
            stream.finish()
            await viewers

        with libaccel.load(path, count="all") as model:
            asyncio.run(main(model.stream(2)))
        assert failed == [13] and sorted(tags + failed) == list(range(90))
        assert all((own := [t for t in tags if t % 3 == n]) == sorted(own) for n in range(3))


def test_a_waiting_task_can_be_cancelled_or_woken_by_a_thread_or_a_close(tmp_path, python):
    path = sleepy_model(tmp_path)

    @python(sleepy([0]), live=True)
    def _():
        import asyncio

        frame = np.ones((2, 2, 3), "float32")

        async def waiting(call):
            task = asyncio.create_task(call)
            await asyncio.sleep(0)
            assert not task.done()
            return task

        async def main(model):
            before = len(os.listdir("/proc/self/fd"))
            stream = model.stream(1)
            (await waiting(stream.receive_async())).cancel()
            await stream.submit_async(frame, tag=5)
            task = await waiting(stream.submit_async(frame, tag=6))
            threading.Thread(target=stream.receive).start()
            assert await task == (await stream.receive_async()).tag == 6

            task = await waiting(stream.receive_async())
            stream.close()
            with raises(libaccel.ClosedError):
                await task
            assert len(os.listdir("/proc/self/fd")) == before

        with libaccel.load(path) as model:
            asyncio.run(main(model))
