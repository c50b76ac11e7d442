"""What Komorebi has and the emulator lacks."""

from komorebi_lite.engine.faults import Unsupported

NOT_EMULATED = {
    "ports": "emit arrive reduce_arrive reduce_emit reduce_result Arrival slot_page group_of",
    "Broadcast": "Broadcast broadcast_receive broadcast_done broadcast_end broadcast_args",
    "Movement": "Movement Stream move BufferPair Pattern",
}


def refuse_if_not_emulated(name: str) -> None:
    for feature, names in NOT_EMULATED.items():
        if name in names.split():
            raise Unsupported(
                f"{name} belongs to Komorebi's {feature}, which this emulator does not have. "
                "Your program may well be right. Semaphores, multicast, and a reader and a writer "
                "can do the same work."
            )
