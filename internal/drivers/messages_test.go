package drivers

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-rdma/rdmareceiver/internal/model"
)

// Each line is what a format in the source of Linux 6.1 or 6.12 gives.
func TestWhatDriversLinesSay(t *testing.T) {
	type meaning struct {
		effect         Effect
		reason         model.Reason
		fatal, lasting bool
	}
	warns := func(reason model.Reason) meaning { return meaning{effect: Fault, reason: reason} }
	kills := func(reason model.Reason) meaning { return meaning{effect: Fault, reason: reason, fatal: true} }
	nothing, recovers, registers, lasts := meaning{}, meaning{effect: Recovery}, meaning{effect: Registration}, meaning{Fault, firmware, true, true}
	const (
		mlx5   = "mlx5_core 0000:1a:00.0: "
		health = mlx5 + "print_health_info:431:(pid 0): Health issue observed, "
		module = mlx5 + "port_module:257:(pid 0): Port module event[error]: module 0, Cable error, "
		bnxt   = "bnxt_en 0000:1a:00.0: "
		eth0   = "bnxt_en 0000:1a:00.0 eth0: "
		reset  = " firmware reset event, data1: 0x201, data2: 0x8000, min wait 1300 ms, max wait 4200 ms"
		efa    = "efa 0000:10:1b.0 rdmap16s27: "
		ionic  = "ionic 0000:1a:00.0: "
	)
	for driver, lines := range map[string]map[string]meaning{
		"mlx5_core": {
			mlx5 + "wait_func:1186:(pid 7): ACCESS_REG(0x805) timeout. Will cause a leak of a command resource":                         kills(firmware),
			mlx5 + "cb_timeout_handler:947:(pid 7): cmd[3]: CREATE_MKEY(0x200) Async, timeout. Will cause a leak of a command resource": kills(firmware),
			mlx5 + "wait_func_handle_exec_timeout:1156:(pid 7): cmd[0]: QUERY_Q_COUNTER(0x773) No done completion":                      kills(firmware),
			mlx5 + "wait_func_handle_exec_timeout:1151:(pid 7): cmd[0]: QUERY_Q_COUNTER(0x773) recovered after timeout":                 nothing,
			mlx5 + "mlx5_cmd_out_err:808:(pid 7): ACCESS_REG(0x805) op_mod(0x1) failed, status bad parameter(0x3)":                      nothing,

			mlx5 + "poll_health:801:(pid 0): device's health compromised - reached miss count":                      kills(firmware),
			mlx5 + "poll_health:785:(pid 0): Fatal error 1 detected":                                                kills(model.ReasonOffTheBus),
			mlx5 + "poll_health:785:(pid 0): Fatal error 2 detected":                                                kills(model.ReasonOffTheBus),
			mlx5 + "poll_health:785:(pid 0): Fatal error 5 detected":                                                kills(firmware),
			mlx5 + "print_health_info:425:(pid 0): PCI slot is unavailable":                                         kills(model.ReasonOffTheBus),
			mlx5 + "mlx5_health_try_recover:338:(pid 7): health recovery flow aborted, PCI reads still not working": kills(model.ReasonOffTheBus),
			mlx5 + "mlx5_health_try_recover:343:(pid 7): health recovery failed":                                    kills(firmware),
			mlx5 + "mlx5_fw_fatal_reporter_err_work:657:(pid 7): Driver is in error state. Unloading":               kills(firmware),
			mlx5 + "dr_rule_rehash_copy_miss_list:343:(pid 1): Fatal error during resize":                           nothing,
			mlx5 + "hws_matcher_disconnect:168:(pid 1): Fatal error, failed to disconnect matcher":                  nothing,

			health + "High temperature, severity(3) ERROR:":                  {effect: Cause, reason: model.ReasonTemperature},
			health + "ICM fetch PCI error, severity(3) ERROR:":               {effect: Cause, reason: model.ReasonPCIe},
			health + "ICM fetch PCI data poisoned error, severity(3) ERROR:": {effect: Cause, reason: model.ReasonPCIe},
			health + `HW fatal error\x0a, severity(2) CRITICAL:`:             warns(firmware),

			module + "High Temperature":            warns(model.ReasonTemperature),
			module + "Power budget exceeded":       warns(model.ReasonPower),
			module + "Bad or shorted cable/module": warns(model.ReasonModule),

			module + "One or more network ports have been powered down due to insufficient/unadvertised power on the PCIe slot": warns(model.ReasonPower),

			mlx5 + "Port module event: module 0, Cable unplugged":                                     warns(model.ReasonNoCable),
			mlx5 + "Port module event: module 0, Cable plugged":                                       nothing,
			mlx5 + "temp_warn:173:(pid 0): High temperature on sensors with bit set 0 1":              warns(model.ReasonTemperature),
			mlx5 + "mlx5_pcie_event:301:(pid 7): Detected insufficient power on the PCIe slot (27W).": warns(model.ReasonPower),
			"mlx5_core 0000:1a:00.0 eth0: TX timeout detected":                                        warns(firmware),
			mlx5 + "health recovery succeeded":                                                        recovers,
			mlx5 + "firmware version: 28.39.1002":                                                     recovers,
			mlx5 + "Live patch updated firmware version: 28.39.1004":                                  nothing,
		},
		"bnxt_en": {
			bnxt + "bnxt_re_is_fw_stalled: FW STALL Detected. cmdq[0xe]=0x3 waited (102721 > 100000) msec active 1 ": lasts,

			bnxt + "rcfw timedout: cookie = 0xe, free_slots = 8190":                  lasts,
			bnxt + "QPLIB: cmdq[0x1f]=0x3 timedout (20000)msec":                      lasts,
			bnxt + "QPLIB: cmdq[0x1f]=0x3 status 0x1":                                nothing,
			"bnxt_en 0000:1a:00.0 bnxt_re0: Handle device stop call from L2 driver":  lasts,
			eth0 + "Detected firmware fatal condition, initiating reset":             kills(firmware),
			eth0 + "Firmware reset aborted, rc = -5":                                 kills(firmware),
			eth0 + "Fatal" + reset:                                                   kills(firmware),
			eth0 + "Non-fatal" + reset:                                               warns(firmware),
			eth0 + "Solicited" + reset:                                               recovers,
			eth0 + "Chip temperature has gone above the critical thermal threshold!": warns(model.ReasonTemperature),
			eth0 + "Chip temperature has gone below the critical thermal threshold!": nothing,
			eth0 + "Pause Storm detected!":                                           warns(model.ReasonPausing),
			eth0 + "TX timeout detected, starting reset task!":                       warns(firmware),
			"infiniband bnxt_re0: Device registered successfully":                    registers,
			"infiniband bnxt_re0: Device registered with IB successfully":            registers,
			"bnxt_re: Broadcom NetXtreme-C/E RoCE Driver":                            registers,

			eth0 + "Broadcom BCM57608 10Gb/25Gb/50Gb/100Gb/200Gb/400Gb Ethernet found at mem d0010000, node addr 02:00:00:00:00:01": recovers,
		},
		"efa": {
			efa + "The device didn't send any completion for admin cmd GET_STATS(10) status 0 (ctx 0x00000000a1, sq producer: 9, sq consumer: 8, cq consumer: 8)": lasts,
			efa + "The device sent a completion but the driver didn't receive any MSI-X interrupt for admin cmd GET_STATS(10) status 1 (ctx: 0x00000000a1)":       lasts,

			efa + "Wait for completion (polling) timeout": lasts,
			efa + "Admin queue is closed":                 lasts,
			efa + "IB device registered":                  recovers,
		},
		"ionic": {
			ionic + "FW heartbeat stalled at 7":                                       kills(firmware),
			ionic + "FW Down: Stopping LIFs":                                          kills(firmware),
			ionic + "FW Up: LIFs restart failed - err -5":                             kills(firmware),
			"ionic 0000:1a:00.0 eth0: Tx Timeout triggered - txq 3":                   warns(firmware),
			ionic + "FW heartbeat restored at 8":                                      recovers,
			ionic + "FW Up: LIFs restarted":                                           recovers,
			ionic + "504.112 Gb/s available PCIe bandwidth (32.0 GT/s PCIe x16 link)": recovers,
		},
		"ice": {"ice 0000:1a:00.0: Fatal error 1 detected": nothing},
	} {
		d := Of(driver, "")
		for line, want := range lines {
			effect, report := d.Interpret(line)
			assert.Equal(t, want, meaning{effect, report.Reason, report.Fatal, report.Lasting}, line)
			if report.Reason != "" {
				assert.NotEmpty(t, model.Advice[report.Reason], line)
			}
		}
		for _, m := range d.messages {
			tried := false
			for line := range lines {
				tried = tried || m.matches(line)
			}
			assert.True(t, tried, "no line above has the format %v", m.pattern())
		}
	}
}
