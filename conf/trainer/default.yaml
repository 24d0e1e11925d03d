# Arguments of lightning.Trainer. Add others of those in docs/runs.md with a plus: +trainer.gradient_clip_val=1
accelerator: auto # CUDA where there is one; or cpu, cuda
devices: 1
max_epochs: ${oc.select:model.finetune.epochs,60}
