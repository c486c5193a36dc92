// `make bench-profile` adds this file to the collector's generated main package.

package main

import (
	"log"
	"net/http"
	_ "net/http/pprof"
	"os"
)

func init() {
	if address := os.Getenv("RDMA_PPROF"); address != "" {
		go func() { log.Fatal(http.ListenAndServe(address, nil)) }()
	}
}
