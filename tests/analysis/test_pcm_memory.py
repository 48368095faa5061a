# SPDX-License-Identifier: MIT
from support import Parser, headline, sample, warned


def test_values_are_rates_and_are_never_summed(parse: Parser) -> None:
    result = parse.json(sample("pcm-memory.csv"))
    assert result["tool"] == "pcm-memory"
    assert result["rows"][0]["sockets"]["0"]["memory_read_bytes_per_s"] == 1000.5e6
    assert result["sockets"]["0"]["mean_memory_read_bytes_per_s"] == 2000.5e6
    assert result["peak_memory_bytes_per_s"] == 3580.75e6
    assert "memory_bytes_per_s" not in result


def test_there_are_no_link_figures(parse: Parser) -> None:
    result = parse.json(sample("pcm-memory.csv"))
    assert headline(result) == [None] * 4
    assert "no link traffic" in result["reason"]


def test_unused_channels_are_left_out(parse: Parser) -> None:
    result = parse.json(sample("pcm-memory.csv"))
    assert result["rows"][1]["sockets"]["1"]["channels"] == {
        "0": {"memory_read_bytes_per_s": 150e6, "memory_write_bytes_per_s": 30e6}
    }
    assert result["warnings"] == []


def test_rows_narrower_than_the_header_give_only_the_systems_rates(parse: Parser) -> None:
    result = parse.json(sample("pcm-memory.csv", (",,, ", ", ")))
    assert [row["memory_write_bytes_per_s"] for row in result["rows"]] == [210.25e6, 430.25e6]
    assert "sockets" not in result
    assert warned(result, "-nc")


def test_a_file_that_also_holds_pcm_is_refused(parse: Parser) -> None:
    assert "its own file" in parse.refusal(sample("pcm-memory.csv") + sample("pcm.csv"))


def test_cxl_ports_are_summed_by_socket_and_kept_apart_from_dram(parse: Parser) -> None:
    result = parse.json(sample("pcm-memory-cxl.csv"))
    assert result["rows"][0]["sockets"]["0"]["ports"]["0"] == {
        "cxl_read_bytes_per_s": 4000e6,
        "cxl_write_bytes_per_s": 500e6,
        "cxl_cache_to_host_bytes_per_s": 1e6,
        "cxl_cache_to_device_bytes_per_s": 2e6,
    }
    assert result["sockets"]["0"]["mean_cxl_read_bytes_per_s"] == 8000e6
    assert result["mean_cxl_read_bytes_per_s"] == 8200e6
    assert result["peak_cxl_write_bytes_per_s"] == 1800e6
    assert (result["mean_memory_read_bytes_per_s"], result["warnings"]) == (870e6, [])
    assert "8.20 GB/s" in parse.output(sample("pcm-memory-cxl.csv"))


def test_before_xeon_6_cxl_reads_are_the_systems_alone(parse: Parser) -> None:
    result = parse.json(
        ",,SKT0,SKT0,SKT0,System,System,System,System\n"
        "Date,Time,Memory (MB/s),CXL.mem_P0Write,CXL.cache_P0hst->dv,CXLRead,Read,Write,Memory\n"
        "2024-03-05,10:00:01.000,30.00,700.00,0.00,5000.00,20.00,10.00,30.00\n"
    )
    assert result["mean_cxl_read_bytes_per_s"] == 5000e6
    assert result["mean_cxl_write_bytes_per_s"] == 700e6
    assert "mean_cxl_read_bytes_per_s" not in result["sockets"]["0"]
