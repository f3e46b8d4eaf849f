# The OpenAPI document's head and paths. ApiDocument adds the version, schemas.yaml and each call's errors from
# errors.yaml: those in its x-errors, and those that any call may give.
openapi: 3.1.0
info:
  title: boltmem
  description: |
    Shared memory for inference workers, moved between machines over RDMA and TCP.

    The examples work in the order of this page, starting with *Create a region*. Those that name `studio-2` need a peer
    of that name, and an id must come from an earlier reply. An unknown field or parameter is an error, and a refused
    call changes nothing. A path that is not listed gives 404 `not_found`, and a method 405 `method_not_allowed`.
servers:
  - url: /
    description: This node
security:
  - token: []
  - {}
tags:
  - {name: Regions, description: Ranges of this node's shared memory.}
  - {name: Transfers, description: "Checked copies between regions, on one node or across links."}
  - {name: Broadcasts, description: A sealed region and its parts on every other node.}
  - {name: Node, description: "This node's memory, devices and peers."}
  - {name: Remote keys, description: "One-sided RDMA with a region's rkey. It is experimental, and Thunderbolt lacks it."}
  - {name: Clean-up, description: Calls after which a region can no longer be used.}
paths:
  /regions:
    post:
      tags: [Regions]
      operationId: createRegion
      summary: Create a region
      description: Makes a region of zeros. It lives until it is deleted or its `ttlSeconds` run out.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CreateRegion"}
            examples:
              tensor:
                summary: From a shape and a type
                value: {name: kv-42, dtype: float16, shape: [32, 4096], labels: {model: llama}}
              bytes:
                summary: From a size, for ten minutes
                value: {name: scratch, size: 1MiB, ttlSeconds: 600}
      responses:
        "201":
          description: The region, with its handle and its keys on each device.
          headers:
            Location: {description: The region's path., schema: {type: string}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Region"}}}
      x-errors: [name_taken, requirement_not_met, no_room]
    get:
      tags: [Regions]
      operationId: listRegions
      summary: List regions
      description: Gives one page, oldest first.
      parameters:
        - name: label
          in: query
          description: Only regions with this `KEY=VALUE`. It may repeat.
          schema: {type: array, items: {type: string}}
          example: [model=llama]
        - name: limit
          in: query
          description: The most regions in the page.
          schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}
        - name: after
          in: query
          description: The `next` of the page before.
          schema: {type: string}
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/RegionPage"}}}
  /regions/{ref}/data:
    parameters:
      - $ref: "#/components/parameters/ref"
    put:
      tags: [Regions]
      operationId: writeRegion
      summary: Write bytes
      description: Streams the body into the region, whatever its Content-Type. A body that does not fit changes nothing.
      parameters:
        - name: offset
          in: query
          description: Where in the region the first byte goes.
          schema: {type: integer, format: int64, minimum: 0, default: 0}
      requestBody:
        required: true
        content:
          text/plain:
            schema: {type: string}
            examples:
              text: {summary: Five bytes, value: hello}
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "204": {description: Every byte is in place.}
      x-errors: [region_not_found, region_sealed, region_gone, region_failed, out_of_range]
    get:
      tags: [Regions]
      operationId: readRegion
      summary: Read bytes
      description: Streams the whole region, or one range of it.
      parameters:
        - name: Range
          in: header
          description: One range, with both ends included.
          schema: {type: string}
          example: bytes=0-4
      responses:
        "200":
          description: The whole region.
          content: {application/octet-stream: {schema: {type: string, format: binary}, example: hello}}
        "206":
          description: The range.
          content: {application/octet-stream: {schema: {type: string, format: binary}, example: hello}}
      x-errors: [region_not_found, region_gone, region_failed, out_of_range]
  /regions/{ref}/signal:
    parameters:
      - $ref: "#/components/parameters/ref"
    post:
      tags: [Regions]
      operationId: signalRegion
      summary: Raise the signal
      description: Raises the region's counter, and wakes those who wait for it. A lower value changes nothing.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Signal"}
            examples:
              first: {summary: The first layer is ready, value: {value: 1}}
      responses:
        "200": {$ref: "#/components/responses/Region"}
      x-errors: [region_not_found, region_gone, region_failed]
  /regions/{ref}/renew:
    parameters:
      - $ref: "#/components/parameters/ref"
    post:
      tags: [Regions]
      operationId: renewRegion
      summary: Set the expiry
      description: The region is deleted this long from now, unless it is renewed again.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Renew"}
            examples:
              hour: {summary: For an hour, value: {ttlSeconds: 3600}}
      responses:
        "200": {$ref: "#/components/responses/Region"}
      x-errors: [region_not_found, region_gone]
  /regions/{ref}/seal:
    parameters:
      - $ref: "#/components/parameters/ref"
    post:
      tags: [Regions]
      operationId: sealRegion
      summary: Seal a region
      description: Makes it read-only for good, in this API and in the clients' views.
      responses:
        "200": {$ref: "#/components/responses/Region"}
      x-errors: [region_not_found, write_running, region_gone, region_failed]
  /regions/{ref}:
    parameters:
      - $ref: "#/components/parameters/ref"
    get:
      tags: [Regions]
      operationId: getRegion
      summary: Read a region, or wait for it
      description: >-
        With `waitMs`, waits until the region exists and meets the conditions. If time runs out, the answer is 404 or
        409. If the region fails, expires or is deleted meanwhile, it is 410 at once.
      parameters:
        - name: signal
          in: query
          description: The least value of the region's counter.
          schema: {type: integer, format: int64, minimum: 0}
          example: 1
        - name: sealed
          in: query
          description: The region must be sealed.
          schema: {type: boolean}
        - name: checksum
          in: query
          description: Works out a sealed region's SHA-256, and needs it to be known.
          schema: {type: boolean}
        - $ref: "#/components/parameters/waitMs"
        - $ref: "#/components/parameters/node"
      responses:
        "200": {$ref: "#/components/responses/Region"}
      x-errors: [region_not_found, peer_not_found, condition_not_met, region_gone, region_failed, peer_unavailable]
    delete:
      tags: [Clean-up]
      operationId: deleteRegion
      summary: Delete a region
      description: It leaves the API at once. Its bytes are reused when the last hold on it ends.
      parameters:
        - $ref: "#/components/parameters/node"
      responses:
        "204": {description: It is deleted.}
      x-errors: [region_not_found, peer_not_found, peer_unavailable]
  /regions/{ref}/fail:
    post:
      tags: [Clean-up]
      operationId: failRegion
      summary: Mark a region failed
      description: Its waiters give up, and its bytes are refused from then on. It still has to be deleted.
      parameters:
        - {name: ref, in: path, required: true, description: A region's id or name., schema: {type: string}, example: scratch}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Fail"}
            examples:
              crash: {summary: Its writer cannot finish, value: {reason: The prefill ran out of memory.}}
      responses:
        "200": {$ref: "#/components/responses/Region"}
      x-errors: [region_not_found, region_gone]
  /transfers:
    post:
      tags: [Transfers]
      operationId: startTransfer
      summary: Push, pull or copy
      description: >-
        Copies segments of one region into another, and checks every byte. Transfers that one node accepted for one
        destination take effect in that order, and a failure fails those behind it. If the transfer was accepted and
        then failed, the error has it as the member `transfer`.
      parameters:
        - $ref: "#/components/parameters/waitMs"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/StartTransfer"}
            examples:
              copy:
                summary: Copy within this node
                value: {source: {region: kv-42}, destination: {region: kv-copy, create: true}}
              push:
                summary: Push one layer to a peer, and signal it
                value:
                  source: {region: kv-42}
                  destination: {node: studio-2, region: kv-layers, create: true}
                  segments: [[0, 0, 8192]]
                  signal: 1
              pull:
                summary: Pull from a peer, and seal the copy
                value:
                  source: {node: studio-2, region: kv-layers}
                  destination: {region: kv-back, create: true}
                  seal: true
      responses:
        "200":
          description: It has succeeded.
          content: {application/json: {schema: {$ref: "#/components/schemas/Transfer"}}}
        "202":
          description: It is running.
          content: {application/json: {schema: {$ref: "#/components/schemas/Transfer"}}}
      x-errors: [region_not_found, peer_not_found, region_sealed, write_running, transfer_cancelled,
                 earlier_transfer_failed, region_gone, region_failed, out_of_range, peer_unavailable, link_failed,
                 checksum_mismatch, transfer_timeout, no_room]
    get:
      tags: [Transfers]
      operationId: listTransfers
      summary: List transfers
      description: Gives the running and the recent transfers that this node accepted, newest first.
      parameters:
        - name: limit
          in: query
          description: The most transfers to list.
          schema: {type: integer, minimum: 1, maximum: 10000, default: 100}
        - name: running
          in: query
          description: Leaves out those that have ended.
          schema: {type: boolean, default: false}
      responses:
        "200":
          description: The transfers.
          content: {application/json: {schema: {$ref: "#/components/schemas/TransferList"}}}
  /transfers/{id}:
    parameters:
      - {name: id, in: path, required: true, description: The `id` in the reply that started it., schema: {type: string}}
    get:
      tags: [Transfers]
      operationId: getTransfer
      summary: Read a transfer, or wait for its end
      description: Ask the node that accepted it. The answer is 200 whatever its `state`.
      parameters:
        - $ref: "#/components/parameters/waitMs"
      responses:
        "200": {$ref: "#/components/responses/Transfer"}
      x-errors: [transfer_not_found]
    delete:
      tags: [Transfers]
      operationId: cancelTransfer
      summary: Cancel a transfer
      description: Answers once no more of its bytes can land. One that has ended stays as it is.
      responses:
        "200": {$ref: "#/components/responses/Transfer"}
      x-errors: [transfer_not_found]
  /broadcasts:
    post:
      tags: [Broadcasts]
      operationId: startBroadcast
      summary: Put a region on every node
      description: >-
        Sends a sealed region, and before it each region labelled `boltmem.part-of=NAME`. What a node already has is
        skipped, so a second call resumes the first. If the broadcast fails, the error has it as the member `broadcast`.
      parameters:
        - $ref: "#/components/parameters/waitMs"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/StartBroadcast"}
            examples:
              all: {summary: To every other node, value: {region: kv-42}}
              some: {summary: To named nodes, value: {region: kv-42, nodes: [studio-2]}}
      responses:
        "200":
          description: It has succeeded.
          content: {application/json: {schema: {$ref: "#/components/schemas/Broadcast"}}}
        "202":
          description: It is running.
          content: {application/json: {schema: {$ref: "#/components/schemas/Broadcast"}}}
      x-errors: [region_not_found, peer_not_found, name_taken, condition_not_met, transfer_cancelled, region_gone, region_failed,
                 peer_unavailable, link_failed, checksum_mismatch, transfer_timeout, no_room]
  /broadcasts/{id}:
    parameters:
      - {name: id, in: path, required: true, description: The `id` in the reply that started it., schema: {type: string}}
    get:
      tags: [Broadcasts]
      operationId: getBroadcast
      summary: Read a broadcast, or wait for its end
      description: The answer is 200 whatever its `state`.
      parameters:
        - $ref: "#/components/parameters/waitMs"
      responses:
        "200": {$ref: "#/components/responses/Broadcast"}
      x-errors: [transfer_not_found]
    delete:
      tags: [Broadcasts]
      operationId: cancelBroadcast
      summary: Cancel a broadcast
      description: Regions that have arrived whole stay, and the others are removed.
      responses:
        "200": {$ref: "#/components/responses/Broadcast"}
      x-errors: [transfer_not_found]
  /node:
    get:
      tags: [Node]
      operationId: getNode
      summary: Describe this node
      description: Gives its name, its socket, its memory and some counts.
      responses:
        "200":
          description: The node.
          content: {application/json: {schema: {$ref: "#/components/schemas/Node"}}}
  /slabs:
    get:
      tags: [Node]
      operationId: listSlabs
      summary: Map the slabs
      description: Shows which parts of each slab are in use, oldest slab first.
      responses:
        "200":
          description: The slabs.
          content: {application/json: {schema: {$ref: "#/components/schemas/SlabList"}}}
  /holds:
    get:
      tags: [Node]
      operationId: listHolds
      summary: List who holds what
      description: A hold keeps a region's bytes from reuse, even after the region is deleted. The oldest comes first.
      parameters:
        - name: limit
          in: query
          description: The most holds to list. The default is all.
          schema: {type: integer, minimum: 1, maximum: 10000}
      responses:
        "200":
          description: The holds.
          content: {application/json: {schema: {$ref: "#/components/schemas/HoldList"}}}
  /devices:
    get:
      tags: [Node]
      operationId: listDevices
      summary: Show the devices
      description: Gives what each link process and the GPU last reported. It never opens a device.
      responses:
        "200":
          description: The devices, and why any are unavailable.
          content: {application/json: {schema: {$ref: "#/components/schemas/Devices"}}}
  /peers:
    get:
      tags: [Node]
      operationId: listPeers
      summary: List the peers
      description: Gives this node's neighbours, with the state of each link.
      responses:
        "200":
          description: The peers.
          content: {application/json: {schema: {$ref: "#/components/schemas/PeerList"}}}
  /topology:
    get:
      tags: [Node]
      operationId: getTopology
      summary: Show the cluster
      description: Gives every node that this one can reach, and each link once.
      responses:
        "200":
          description: The nodes and links.
          content: {application/json: {schema: {$ref: "#/components/schemas/Topology"}}}
  /connections:
    post:
      tags: [Remote keys]
      operationId: createConnection
      summary: Pair a worker's queue pair
      description: >-
        Connects one of the broker's RC queue pairs to the caller's, which can then read and write regions that were
        created with `remoteAccess`. Without a device that has one-sided operations, the answer is 422.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CreateConnection"}
            examples:
              roce:
                summary: A queue pair on RoCE
                value: {gid: "0000:0000:0000:0000:0000:ffff:7f00:0001", qpNumber: 17, psn: 0}
      responses:
        "201":
          description: The broker's end.
          content: {application/json: {schema: {$ref: "#/components/schemas/Connection"}}}
      x-errors: [requirement_not_met, link_failed]
  /connections/{id}:
    delete:
      tags: [Remote keys]
      operationId: deleteConnection
      summary: End a connection
      description: Destroys the broker's queue pair.
      parameters:
        - {name: id, in: path, required: true, description: The `id` in the reply that made it., schema: {type: string}}
      responses:
        "204": {description: It has ended.}
      x-errors: [connection_not_found]
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      description: The broker's `boltmem.token`. A broker without one serves only its own machine.
  parameters:
    ref: {name: ref, in: path, required: true, description: A region's id or name., schema: {type: string}, example: kv-42}
    node: {name: node, in: query, description: Asks this node instead., schema: {type: string}}
    waitMs:
      name: waitMs
      in: query
      description: How long the call may wait, in milliseconds.
      schema: {type: integer, minimum: 0, maximum: 3600000, default: 0}
      example: 5000
  responses:
    Region:
      description: The region as it is now.
      content: {application/json: {schema: {$ref: "#/components/schemas/Region"}}}
    Transfer:
      description: The transfer as it is now.
      content: {application/json: {schema: {$ref: "#/components/schemas/Transfer"}}}
    Broadcast:
      description: The broadcast as it is now.
      content: {application/json: {schema: {$ref: "#/components/schemas/Broadcast"}}}
