package localrun

import (
	"io"
	"maps"
	"net/http"
)

// MaxPayload is the most bytes that an event or a reply may have.
const MaxPayload = 6 << 20

// A runtimeAPI turns a process's requests into values on channels.
type runtimeAPI struct {
	waiting chan chan<- event // the process asks for an event
	answers chan answer
}

type event struct {
	header  http.Header
	payload []byte
}

type answer struct {
	requestID string // empty if the process could not start
	payload   []byte
	failed    bool
}

func newRuntimeAPI() *runtimeAPI {
	return &runtimeAPI{waiting: make(chan chan<- event), answers: make(chan answer)}
}

func (a *runtimeAPI) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /2018-06-01/runtime/invocation/next", a.next)
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/response", a.accept(false))
	mux.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/error", a.accept(true))
	mux.HandleFunc("POST /2018-06-01/runtime/init/error", a.accept(true))
	return mux
}

func (a *runtimeAPI) next(w http.ResponseWriter, req *http.Request) {
	events := make(chan event, 1)
	select {
	case a.waiting <- events:
		e := <-events
		maps.Copy(w.Header(), e.header)
		_, _ = w.Write(e.payload)
	case <-req.Context().Done():
	}
}

func (a *runtimeAPI) accept(failed bool) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		payload, err := io.ReadAll(io.LimitReader(req.Body, MaxPayload+1))
		if err == nil {
			_, err = io.Copy(io.Discard, req.Body) // a client may not listen before it has sent all
		}
		if err != nil {
			return // the process has gone
		}
		select {
		case a.answers <- answer{requestID: req.PathValue("id"), payload: payload, failed: failed}:
			w.WriteHeader(http.StatusAccepted)
		case <-req.Context().Done():
		}
	}
}
